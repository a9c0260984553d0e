import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import type { Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TableClient } from "@azure/data-tables";
import { QueueClient } from "@azure/storage-queue";
import { expect, onTestFinished, test } from "vitest";
import { startAzurite } from "../../local/azurite.ts";
import { lockFolder } from "../../local/folder-lock.ts";
import { bundle } from "../../scripts/bundles.ts";
import { built } from "../support/built.ts";
import { freshStorage } from "../support/storage.ts";

async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), "trimtab-azurite-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}
const tableOf = (storage: string) =>
  TableClient.fromConnectionString(storage, "rows", { allowInsecureConnection: true });

test("Azurite saves its data when its parent is killed, and its successor waits for that", async () => {
  const folder = await scratchFolder();
  const program = join(await built("azurite"), "azurite/main.js");
  await bundle({ entryPoints: ["local/azurite.ts"], outfile: join(folder, "start.mjs") });
  const script = `const { startAzurite } = await import("./start.mjs");
    console.log((await startAzurite(${JSON.stringify({ program, folder })})).connectionString());`;
  const parent = spawn(process.execPath, ["--input-type=module", "--eval", script], { cwd: folder });
  onTestFinished(() => void parent.kill("SIGKILL"));
  const first = String((await once(parent.stdout, "data"))[0]).trim();

  const successor = startAzurite({ program, folder });
  await tableOf(first).createTable();
  await tableOf(first).createEntity({ partitionKey: "p", rowKey: "r", value: "kept" });
  await new QueueClient(first, "jobs").create();
  await new QueueClient(first, "jobs").sendMessage("kept too");
  parent.kill("SIGKILL");

  const azurite = await successor;
  try {
    const second = azurite.connectionString();
    expect(await tableOf(second).getEntity("p", "r")).toMatchObject({ value: "kept" });
    const { peekedMessageItems } = await new QueueClient(second, "jobs").peekMessages();
    expect(peekedMessageItems).toMatchObject([{ messageText: "kept too" }]);
  } finally {
    await azurite.close();
  }
});

test("an account opens to its own key only, and Azurite's well-known account does not exist", async () => {
  const [mine, other] = await Promise.all([freshStorage(), freshStorage()]);
  const withOtherKey = mine.replace(/AccountKey=[^;]+/, /AccountKey=[^;]+/.exec(other)![0]);
  const wellKnown = mine.replaceAll(/trimtab\d+/g, "devstoreaccount1");
  await expect(new QueueClient(withOtherKey, "jobs").create()).rejects.toMatchObject({ statusCode: 403 });
  await expect(new QueueClient(wellKnown, "jobs").create()).rejects.toMatchObject({ statusCode: 404 });
  await expect(new QueueClient(mine, "jobs").create()).resolves.toBeDefined();
});

test("of many contenders for a folder exactly one gets it, each time it is free", async () => {
  const folder = await scratchFolder();
  for (let round = 0; round < 10; round++) {
    const attempts = await Promise.all(Array.from({ length: 12 }, () => lockFolder(folder, () => undefined)));
    const locks: Server[] = attempts.flatMap((attempt) => ("lock" in attempt ? [attempt.lock] : []));
    for (const attempt of attempts) if ("holder" in attempt) attempt.holder.destroy();
    for (const lock of locks) lock.close();
    expect(locks).toHaveLength(1);
  }
});
