// The deployable package. Every test deployment runs this same bundle.
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadStack } from "../../cli/stack-files/load.ts";
import { shipTypes } from "../../scripts/ship-types.ts";
import { metafileOf } from "../support/built.ts";
import { startDeployment } from "../support/deployment.ts";

async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), "trimtab-package-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

test("it holds no Azurite, simulator or command line, and needs nothing installed", async () => {
  const { inputs, outputs } = await metafileOf("app");
  const sources = Object.keys(inputs);
  expect(sources).toContain("functions/index.ts");
  expect(sources.filter((path) => /^(local|cli|client|test)\/|node_modules\/(azurite|commander)\//.test(path))).toEqual(
    [],
  );

  const imported = Object.values(outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  expect(new Set(imported.filter((path) => !path.startsWith("node:") && !isBuiltin(path)))).toEqual(
    new Set(["@azure/functions-core"]),
  );
});

test("it takes the shop example through create, drift, repair by the timer, and destroy", async () => {
  const deployment = await startDeployment();
  onTestFinished(() => deployment.stop());
  const { simulator } = deployment;
  const values = { vars: ["db_password=hunter2"], varFiles: [], environment: {} };
  const { document } = await loadStack("examples/shop/stack.yaml", values);
  const pageSize = "https://shop.azconfig.io/kv/Catalog:PageSize?label=prod&api-version=1.0";

  expect(await deployment.apply(document)).toMatchObject({ status: "succeeded", summary: { create: 6 } });
  expect((await deployment.plan(document)).summary).toMatchObject({ none: 6 });

  await simulator.request("PUT", pageSize, { body: { value: "500" } });
  await deployment.sweep();
  expect(await simulator.request("GET", pageSize)).toMatchObject({ body: { value: "24" } });

  expect(await deployment.destroy("shop")).toMatchObject({ status: "succeeded", summary: { delete: 6 } });
  expect(await simulator.request("GET", pageSize)).toMatchObject({ status: 404 });
});

test("an operator's types are shipped without hidden files, and only if they load by themselves", async () => {
  const root = await scratchFolder();
  const [source, app] = [join(root, "source"), join(root, "app")];
  await mkdir(join(root, "node_modules/outside"), { recursive: true });
  await mkdir(source);
  await writeFile(join(root, "node_modules/outside/index.js"), "");
  await writeFile(join(source, ".env"), "TOKEN=secret");
  const definition = { name: "Own/keys", extends: "Microsoft.AppConfiguration/configurationStores/keyValues" };

  await writeFile(join(source, "own.json"), JSON.stringify({ ...definition, driver: "driver.ts" }));
  await writeFile(join(source, "driver.ts"), 'import "outside"; export default () => ({});');
  await expect(shipTypes(source, app)).rejects.toThrow("Cannot find module 'outside'");

  await writeFile(join(source, "driver.ts"), "export default () => ({});");
  await shipTypes(source, app);
  expect(await readdir(join(app, "types"))).toEqual(["driver.ts", "own.json"]);
});
