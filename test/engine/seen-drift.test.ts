// What an apply has read stays known, also where it then changes nothing.
import { expect, test } from "vitest";
import { useDeployment } from "../services/end-to-end.ts";
import { PROMPT, scenesOf } from "../services/scene.ts";
import type { Deployment } from "../support/deployment.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

test("a resource that is skipped reads as drifted if it was seen to be, and as in sync if it was not", async () => {
  const host = "skipped.azconfig.io";
  const withValue = (value: string) => ({
    stack: "skipped",
    defaults: {
      type: "Microsoft.AppConfiguration/configurationStores/keyValues@1.0",
      parent_id: host,
      body: { value },
    },
    resources: {
      first: { name: "first" },
      ...Object.fromEntries(["changed", "gone", "intact"].map((name) => [name, { name, depends_on: ["first"] }])),
    },
  });
  await trimtab.apply(withValue("one"));
  await trimtab.simulator.request("PUT", `https://${host}/kv/changed?api-version=1.0`, { body: { value: "theirs" } });
  await trimtab.simulator.request("DELETE", `https://${host}/kv/gone?api-version=1.0`);
  trimtab.simulator.fault({ kind: "status", status: 400, host, method: "PUT", count: 1 });
  const statuses = async () =>
    Object.fromEntries((await trimtab.state("skipped")).resources.map(({ key, status }) => [key, status]));

  await trimtab.apply(withValue("two"));
  expect(await statuses()).toEqual({ first: "failed", changed: "drifted", gone: "drifted", intact: "in_sync" });
  await trimtab.apply(withValue("two"));
  expect(new Set(Object.values(await statuses()))).toEqual(new Set(["in_sync"]));
});

test.each([
  ["disabled", undefined, "/agents/it:disable"],
  ["changed", { definition: { ...PROMPT, instructions: "theirs" } }, undefined],
])("a saved plan that leaves a resource alone reports that it has been %s", async (_, body, path) => {
  const { apply, stranger, of, status } = scenes.agent();
  await apply({ definition: PROMPT });
  const { id } = await trimtab.plan(of({ definition: PROMPT }));
  await stranger("POST", body, path);
  expect((await trimtab.apply({ plan_id: id })).status).toBe("succeeded");
  expect((await status()).status).toBe("drifted");
});
