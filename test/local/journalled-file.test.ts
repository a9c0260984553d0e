import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { JournalledFile } from "../../local/journalled-file.ts";
import { startSimulator } from "../../local/simulator/simulator.ts";

function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "trimtab-journal-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function savedWithOneCommit() {
  const path = join(scratchFolder(), "rows.json");
  writeFileSync(path, "before");
  const open = () => new JournalledFile<number>(path, () => "after");
  const file = open();
  file.read();
  file.commit([["rows", 1, "one"]]);
  return { path, journal: `${path}.journal`, file, open };
}

test.each(['[["rows",2,"tw', "\0\0\0\n"])("a last commit that is torn, as in %j, is dropped whole", (torn) => {
  const { journal, open } = savedWithOneCommit();
  appendFileSync(journal, torn);
  const second = open();
  expect(second.read()).toEqual({ text: "before", changes: [["rows", 1, "one"]] });
  second.commit([["rows", 1]]);
  expect(open().read()?.changes).toEqual([
    ["rows", 1, "one"],
    ["rows", 1],
  ]);
});

test("damage before the last commit is an error, and not a shorter history", () => {
  const { journal, open } = savedWithOneCommit();
  appendFileSync(journal, '???\n[["rows",2,"two"]]\n');
  expect(() => open().read()).toThrow("rows.json.journal is damaged");
});

test("a journal that outlives its folding into the file is not replayed", () => {
  const { journal, file, open } = savedWithOneCommit();
  const text = readFileSync(journal);
  file.close();
  writeFileSync(journal, text);
  expect(open().read()).toEqual({ text: "after", changes: [] });
});

test("the simulator has a write on disk when it answers, without rewriting what it held before", async () => {
  const directory = scratchFolder();
  const start = async () => {
    const simulator = await startSimulator({ directory });
    onTestFinished(() => simulator.close());
    return simulator;
  };
  const secret = (path: string) => `https://kept.vault.azure.net/secrets/${path}?api-version=7.4`;
  const first = await start();
  await first.request("PUT", secret("a"), { body: { value: "one" } });
  const written = statSync(join(directory, "kept.vault.azure.net.json")).ino;
  await first.request("PUT", secret("a"), { body: { value: "two" } });
  await first.request("PUT", secret("b"), { body: { value: "gone" } });
  await first.request("DELETE", secret("b"));
  expect(statSync(join(directory, "kept.vault.azure.net.json")).ino).toBe(written);

  const second = await start();
  expect((await second.request("GET", secret("a"))).body).toMatchObject({ value: "two" });
  expect((await second.request("GET", secret("b"))).status).toBe(404);
});
