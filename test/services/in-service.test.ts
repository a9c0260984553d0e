// A resource that is out of service is not in sync, over the HTTP API.
import { describe, expect, test } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { useDeployment } from "./end-to-end.ts";
import { PROMPT, scenesOf, SELF_SIGNED } from "./scene.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

const OFF = { attributes: { enabled: false } };
const MODEL = "/models/dtmi:shop:Room;1";
const drifted = (state: string) => ({ status: "drifted", reason: expect.stringContaining(state) });

describe.concurrent("out of service", () => {
  test.for([
    ["a secret", () => scenes.vault("secrets"), { value: "a value" }, ["PATCH", OFF, "/secrets/it/"], "disabled"],
    [
      "a key",
      () => scenes.vault("keys"),
      { kty: "EC" },
      ["PATCH", { attributes: { exp: 1_000_000 } }, "/keys/it/"],
      "expired",
    ],
    [
      "a certificate",
      () => scenes.vault("certificates"),
      { policy: SELF_SIGNED },
      ["PATCH", OFF, "/certificates/it/"],
      "disabled",
    ],
    ["an agent", scenes.agent, { definition: PROMPT }, ["POST", undefined, "/agents/it:disable"], "disabled"],
    ["a device", () => scenes.central("devices"), { displayName: "d" }, ["PATCH", { enabled: false }], "disabled"],
    [
      "a model",
      () => scenes.at("DigitalTwins/digitalTwinsInstances/models@2023-10-31", "api.weu.digitaltwins.azure.net", MODEL),
      { "@type": "Interface", "@context": "dtmi:dtdl:context;2" },
      ["PATCH", [{ op: "replace", path: "/decommissioned", value: true }]],
      "decommissioned",
    ],
  ] as const)("%s is drift that neither a repair nor an apply hides", async ([, scene, body, tampering, state]) => {
    const { apply, stranger, repair, status } = scene();
    await apply(body);
    await stranger(tampering[0], tampering[1], tampering[2]);
    expect(await repair()).toEqual([]);
    expect(await status()).toMatchObject(drifted(state));
    expect(await apply(body)).toEqual([]);
    expect(await status()).toMatchObject(drifted(state));
  });

  test("a secret is enabled only where that is declared, and may be left to others", async () => {
    const { apply, stranger, repair, status, drift } = scenes.vault("secrets");
    await apply({ value: "a value" });
    await stranger("PATCH", OFF, "/secrets/it/");
    await apply({ value: "a new value" });
    expect(await status()).toMatchObject(drifted("disabled"));
    await apply({ value: "a new value" }, { lifecycle: { ignore_changes: ["attributes.enabled"] } });
    expect((await status()).status).toBe("in_sync");

    await apply({ value: "a new value", attributes: { enabled: true } });
    await stranger("PATCH", OFF, "/secrets/it/");
    expect((await drift())!.reason).toContain("it is disabled");
    expect(await repair()).toHaveLength(1);
    expect((await status()).status).toBe("in_sync");
  });

  test("is noticed by a saved plan that has nothing to do there", async () => {
    const { of, apply, stranger, status } = scenes.vault("secrets");
    await apply({ value: "a value" });
    const { id } = await trimtab.plan(of({ value: "a value" }));
    await stranger("PATCH", OFF, "/secrets/it/");
    const run: any = await (await trimtab.post("/api/apply", { plan_id: id })).json();
    await trimtab.run(run.id);
    expect(await status()).toMatchObject(drifted("disabled"));
  });

  test("a trigger counts as stopped once it has been seen running", async () => {
    const { apply, stranger, drift, status } = scenes.synapse("triggers");
    await apply({ properties: { description: "one" } });
    expect((await status()).status).toBe("in_sync");
    for (const [step, expected] of [
      ["start", { status: "in_sync" }],
      ["stop", drifted("stopped")],
      ["start", { status: "in_sync" }],
    ] as const) {
      await stranger("POST", undefined, `/triggers/it/${step}`);
      await drift();
      expect(await status()).toMatchObject(expected);
    }
  });
});
