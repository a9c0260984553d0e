// What others added survives an update and a repair, over the HTTP API.
import { describe, expect, test } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { useDeployment } from "./end-to-end.ts";
import { PROMPT, scenesOf, SELF_SIGNED } from "./scene.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));
const scenes = scenesOf(() => trimtab);

describe.concurrent("what someone added", () => {
  test("to an artifact is kept", async () => {
    const { apply, stranger, repair } = scenes.synapse("pipelines");
    const theirs = { folder: { name: "f" }, annotations: ["a"], activities: [{ name: "wait", type: "Wait" }] };
    await apply({ properties: { description: "one" } });
    await stranger("PUT", { properties: { description: "theirs", ...theirs } });
    await repair();
    expect((await stranger("GET")).properties).toEqual({ description: "one", ...theirs });
    await apply({ properties: { description: "two" } });
    expect((await stranger("GET")).properties).toEqual({ description: "two", ...theirs });
  });

  test("to an agent's tools is drift, and is kept until tools are declared", async () => {
    const { apply, stranger, repair, status } = scenes.agent();
    const tools = [{ type: "code_interpreter" }];
    const liveTools = async () => (await stranger("GET")).versions.latest.definition.tools;
    await apply({ definition: PROMPT });
    await stranger("POST", { definition: { ...PROMPT, tools } });
    expect(await repair()).toEqual([]);
    await apply({ definition: { ...PROMPT, instructions: "two" } });
    expect(await liveTools()).toEqual(tools);
    expect(await status()).toMatchObject({ status: "drifted", drift: [{ path: "definition.tools" }] });
    await apply({ definition: { ...PROMPT, tools: [] } });
    expect(await liveTools()).toEqual([]);
  });

  test("to a certificate's policy is kept", async () => {
    const { apply, stranger } = scenes.vault("certificates");
    const sans = { dns_names: ["shop.example"] };
    await apply({ policy: SELF_SIGNED });
    await stranger("PATCH", { x509_props: { subject: "CN=shop", sans } }, "/certificates/it/policy");
    await apply({ policy: { ...SELF_SIGNED, x509_props: { subject: "CN=new" } } });
    expect((await stranger("GET")).policy.x509_props).toMatchObject({ subject: "CN=new", sans });
  });

  test("as a hidden credential is shown as removed, and no repair removes it", async () => {
    const { apply, change, stranger, repair } = scenes.synapse("linkedservices");
    const linked = (description: string, more = {}) => ({
      properties: { type: "FileServer", description, typeProperties: { host: "files", ...more } },
    });
    await apply(linked("one"));
    await stranger("PUT", linked("theirs", { password: { type: "SecureString", value: "their password" } }));
    expect(await repair()).toEqual([]);
    const { diff } = await change(linked("one"));
    expect(diff.map(({ path }) => path)).toEqual(["properties.description", "properties.typeProperties.password"]);
    expect(await apply(linked("one"))).toEqual(["PUT /linkedservices/it"]);
  });
});
