// Taking a map out of a declaration removes what was declared in it, and leaves what others put there.
import { describe, expect, test } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { useDeployment } from "./end-to-end.ts";
import { scenesOf, SELF_SIGNED } from "./scene.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

const LATER = 2_082_758_400;

describe.concurrent("a map that is no longer declared", () => {
  test.for([
    ["secrets", { value: "a value" }],
    ["keys", { kty: "EC" }],
  ] as const)("of %s keeps a stranger's expiry, even after an apply in between", async ([kind, body]) => {
    const it = scenes.vault(kind);
    await it.apply({ ...body, attributes: { nbf: "2020-01-01" } });
    await it.stranger("PATCH", { attributes: { exp: LATER } }, `/${kind}/it/`);
    await it.apply({ ...body, attributes: { nbf: "2021-01-01" } });

    expect((await it.change(body)).diff).toEqual([{ path: "attributes.nbf", before: 1_609_459_200 }]);
    await it.apply(body);
    const { attributes } = await it.stranger("GET");
    expect([attributes.nbf, attributes.exp]).toEqual([undefined, LATER]);
    expect((await it.change(body)).action).toBe("none");
  });

  test("does not enable a certificate that a stranger disabled", async () => {
    const it = scenes.vault("certificates");
    await it.apply({ policy: SELF_SIGNED, attributes: {} });
    await it.stranger("PATCH", { attributes: { enabled: false } }, "/certificates/it/");
    expect(await it.apply({ policy: SELF_SIGNED })).toEqual([]);
    expect(await it.status()).toMatchObject({ status: "drifted" });
  });

  test("keeps a stranger's member where an update sends the whole body", async () => {
    const it = scenes.synapse("pipelines");
    const ours = { type: "String" };
    await it.apply({ properties: { description: "d", parameters: { ours } } });
    await it.stranger("PUT", { properties: { description: "d", parameters: { ours, theirs: { type: "Int" } } } });
    await it.apply({ properties: { description: "e", parameters: { ours } } });
    await it.apply({ properties: { description: "e" } });
    expect((await it.stranger("GET")).properties.parameters).toEqual({ theirs: { type: "Int" } });
  });

  test("keeps a stranger's member where an update is a patch", async () => {
    const it = scenes.central("scheduledJobs");
    const job = { displayName: "j", group: "g", data: [], schedule: { start: "2030-01-01T00:00:00Z" } };
    await it.stranger("PUT", { displayName: "g", filter: "SELECT * FROM devices" }, "/deviceGroups/g");
    await it.apply({ ...job, batch: { type: "number" } });
    await it.stranger("PATCH", { batch: { value: 5 } });
    await it.apply(job);
    expect((await it.stranger("GET")).batch).toEqual({ value: 5 });
  });
});
