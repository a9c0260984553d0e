// Edits that take a member away, or take it up again.
import { expect, test } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { useDeployment } from "./end-to-end.ts";
import { PROMPT, scenesOf, SELF_SIGNED } from "./scene.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

test("a hidden member that was edited while ignored is sent once it no longer is", async () => {
  const { apply, host } = scenes.search("datasources");
  const source = (connectionString: string) => ({
    type: "azureblob",
    container: { name: "c" },
    credentials: { connectionString },
  });
  await apply(source("AccountKey=first"));
  const ignoring = { lifecycle: { ignore_changes: ["credentials.connectionString"] } };
  expect(await apply(source("AccountKey=second"), ignoring)).toEqual([]);
  expect(await apply(source("AccountKey=second"))).toHaveLength(1);
  const sent = trimtab.simulator.log.findLast((request) => request.host === host && request.method === "PUT");
  expect(sent?.text).toContain("AccountKey=second");
  expect(await apply(source("AccountKey=second"))).toEqual([]);
});

test("taking out a member that holds the service's default plans no change and writes nothing", async () => {
  const { apply, change } = scenes.agent();
  await apply({ definition: PROMPT, state: "enabled" });
  expect(await change({ definition: PROMPT })).toMatchObject({ action: "record", diff: [] });
  expect(await apply({ definition: PROMPT })).toEqual([]);
});

test.each([
  ["secrets", { value: "a secret value" }],
  ["keys", { kty: "EC" }],
  ["certificates", { policy: SELF_SIGNED }],
  ["storage", { resourceId: "/subscriptions/s/files", activeKeyName: "key1", autoRegenerateKey: false }],
])("a tag of a vault's %s that is declared null is not there", async (kind, body) => {
  const { apply, stranger } = scenes.vault(kind);
  await apply({ ...body, tags: { team: "a", stage: "test", owner: null } });
  await apply({ ...body, tags: { team: "a", stage: null, owner: null } });
  expect((await stranger("GET")).tags).toEqual({ team: "a" });
});

test("a replacement that deletes nothing shows the ignored members that it sets again", async () => {
  const { apply, stranger, of } = scenes.vault("secrets");
  const body = { value: "a secret value", contentType: "text/plain" };
  const ignoring = { lifecycle: { ignore_changes: ["contentType"] } };
  await apply(body, ignoring);
  await stranger("PATCH", { contentType: "text/csv" });
  const { changes } = await trimtab.plan(of(body, ignoring), { replace: ["it"] });
  expect(changes).toMatchObject([
    { action: "replace", diff: [{ path: "contentType", before: "text/csv", after: "text/plain" }] },
  ]);
});

test("a replacement that deletes nothing keeps what someone added", async () => {
  const { apply, stranger, of } = scenes.at("KeyVault/vaults/keys/rotationpolicy@7.4", "vault.azure.net", "/keys/it");
  const body = { lifetimeActions: [{ trigger: { timeAfterCreate: "P2M" }, action: { type: "Rotate" } }] };
  await stranger("POST", { kty: "EC" }, "/keys/it/create");
  await apply(body);
  await stranger("PUT", { ...body, attributes: { expiryTime: "P2Y" } }, "/keys/it/rotationpolicy");
  expect((await trimtab.apply(of(body), { replace: ["it"] })).summary.replace).toBe(1);
  expect((await stranger("GET", undefined, "/keys/it/rotationpolicy")).attributes.expiryTime).toBe("P2Y");
});

test("a repair does not remove what an unfinished rename left behind", async () => {
  const { apply, stranger, of, host, repair } = scenes.search("synonymmaps");
  const body = { format: "solr", synonyms: "a, b" };
  await apply(body);
  trimtab.simulator.fault({ kind: "status", status: 400, host, method: "DELETE", count: 1 });
  expect((await trimtab.apply(of(body, { name: "renamed" }))).status).toBe("failed");
  await stranger("PUT", { ...body, name: "renamed", synonyms: "a, c" }, "/synonymmaps/renamed");
  expect(await repair()).toEqual(["PUT /synonymmaps('renamed')"]);
  expect(await apply(body, { name: "renamed" })).toEqual(["DELETE /synonymmaps('it')"]);
});

test("an update shows the ignored hidden member that it cannot help sending again", async () => {
  const { apply, of } = scenes.search("datasources");
  const source = (name: string) => ({
    type: "azureblob",
    container: { name },
    credentials: { connectionString: "AccountKey=seeded" },
  });
  const ignoring = { lifecycle: { ignore_changes: ["credentials.connectionString"] } };
  await apply(source("c"), ignoring);
  const { changes } = await trimtab.plan(of(source("d"), ignoring));
  expect(changes[0]?.diff.map(({ path }) => path)).toEqual(["container.name", "credentials.connectionString"]);
  expect(JSON.stringify(changes)).not.toContain("seeded");
});
