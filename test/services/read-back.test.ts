// A write counts only if the service then holds what was declared, over the HTTP API.
import { describe, expect, test } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { useDeployment } from "./end-to-end.ts";
import { PROMPT, scenesOf, SELF_SIGNED } from "./scene.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

describe.concurrent("a write", () => {
  test("that the service ignores fails, is drift, and is made by the next apply", async () => {
    const { host, apply, errorOf, change, drift, status } = scenes.synapse("pipelines");
    const wanted = { properties: { description: "two" } };
    await apply({ properties: { description: "one", folder: { name: "f" } } });
    const deaf = trimtab.simulator.fault({ kind: "status", status: 200, body: {}, host, method: "PUT" });
    expect(await errorOf(wanted)).toMatchObject({
      code: "NotApplied",
      message: expect.stringMatching(/description was not changed, properties.folder was not removed/),
    });
    const diff = [{ path: "properties.description" }, { path: "properties.folder" }];
    expect(await drift()).toMatchObject({ diff });
    expect(await change(wanted)).toMatchObject({ action: "update", diff });
    expect((await status()).status).toBe("failed");
    deaf.remove();
    await apply(wanted);
    expect((await status()).status).toBe("in_sync");
  });

  test("that is refused for an ETag which does not change ends", async () => {
    const { host, apply, errorOf } = scenes.search("synonymmaps");
    await apply({ synonyms: "a, b" });
    const fault = trimtab.simulator.fault({ kind: "status", status: 412, host, method: "PUT" });
    expect((await errorOf({ synonyms: "a, c" }))!.message).toMatch(/has not changed/);
    expect(fault.hits).toBe(3);
  });

  test("sends a write-only member on adoption", async () => {
    const { stranger, apply } = scenes.search("datasources");
    const source = (connectionString: string) => ({
      name: "it",
      type: "azureblob",
      container: { name: "c" },
      credentials: { connectionString },
    });
    await stranger("PUT", source("AccountKey=theirs"));
    expect(await apply(source("AccountKey=ours"), { adopt: true })).toEqual(["PUT /datasources('it')"]);
    expect(await apply(source("AccountKey=ours"), { adopt: true })).toEqual([]);
  });

  test("sends an agent's digital_worker_type, and refuses a draft", async () => {
    const { apply, change, stranger } = scenes.agent();
    await apply({ definition: PROMPT });
    await apply({ definition: PROMPT, digital_worker_type: "m365" });
    expect((await stranger("GET")).digital_worker_type).toBe("m365");
    expect((await change({ definition: PROMPT, draft: true })).action).toBe("conflict");
  });

  test("is not planned for a certificate's expiry, and its issuer stays", async () => {
    const { apply, change } = scenes.vault("certificates");
    const dated = { policy: SELF_SIGNED, attributes: { exp: "2040-01-01" } };
    const refusal = { action: "conflict", reason: expect.stringContaining("validity_months") };
    expect(await change(dated)).toMatchObject(refusal);
    await apply({ policy: SELF_SIGNED });
    expect(await change(dated)).toMatchObject(refusal);
    expect((await change({ policy: { ...SELF_SIGNED, issuer: undefined } })).reason).toMatch(/policy.issuer stays/);
  });
});

describe.concurrent("a trigger", () => {
  const trigger = (runtimeState: string, description = "one") => ({ properties: { description, runtimeState } });
  const [PUT, START, STOP] = ["PUT /triggers/it", "POST /triggers/it/start", "POST /triggers/it/stop"];

  test("is started and stopped as declared", async () => {
    const { apply, change, stranger, repair } = scenes.synapse("triggers");
    expect((await change(trigger("Started"))).steps).toEqual(["start the trigger"]);
    expect(await apply(trigger("Started"))).toEqual([PUT, START]);
    expect(await apply(trigger("Started", "two"))).toEqual([STOP, PUT, START]);
    await stranger("POST", undefined, "/triggers/it/stop");
    expect(await repair()).toEqual([START]);
    expect(await apply(trigger("Stopped", "two"))).toEqual([STOP]);
    expect(await apply(trigger("Stopped", "two"))).toEqual([]);
  });

  test("is started once it has been provisioned", async () => {
    const { host, apply } = scenes.synapse("triggers");
    const body = { error: { code: "BadRequest", message: "Resource cannot be updated during provisioning" } };
    trimtab.simulator.fault({ kind: "status", status: 400, body, host, path: /start$/, count: 1 });
    expect(await apply(trigger("Started"))).toEqual([PUT, START, START]);
  });

  test("is owed no start once it is declared stopped", async () => {
    const { host, apply, errorOf } = scenes.synapse("triggers");
    trimtab.simulator.fault({ kind: "status", status: 400, host, path: /start$/, count: 1 });
    expect(await errorOf(trigger("Started"))).toBeDefined();
    expect(await apply(trigger("Stopped"))).toEqual([]);
  });
});
