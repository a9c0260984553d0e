// Guarantee 9: nothing that holds data is destroyed without consent, and neither is a whole stack by accident.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { actions, index, key, many, secret, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => void (app = await startDeployment()));
afterAll(() => app.stop());

const exists = async (url: string) => (await app.simulator.request("GET", url)).status === 200;
const valueAt = async (url: string) => ((await app.simulator.request("GET", url)).body as any).value;
const writesTo = (name: string) =>
  app.simulator.log.filter(({ host, method }) => host.startsWith(`${name}.`) && method !== "GET").length;
const everything = { allow_data_loss: ["*"] };
const PREVENT = { lifecycle: { prevent_destroy: true } };
const RELEASE = { on_delete: "release" };

async function applied(stack: string, resources: object, rest?: object) {
  expect((await app.apply({ stack, resources, ...rest })).status).toBe("succeeded");
}
async function message(stack: string, key: string, resource?: object, rest?: object) {
  const sent = await app.post("/api/requests", {
    action: resource ? "apply" : "delete",
    stack,
    key,
    resource,
    ...rest,
  });
  return app.run((await sent.json()).id);
}

describe.concurrent.for([
  ["prevent", PREVENT, "failed"],
  ["release", RELEASE, "succeeded"],
] as const)("%s counts as soon as it is written", ([kind, protection, status]) => {
  const edits: Record<string, (stack: string) => object> = {
    destroy: (stack) => ({ destroy: true, resources: { i: index(stack, "one", {}, protection) } }),
    "destroy-rekeyed": (stack) => ({ destroy: true, resources: { other: index(stack, "one", {}, protection) } }),
    "destroy-defaults": (stack) => ({ destroy: true, defaults: protection, resources: { i: index(stack, "one") } }),
    "destroy-no-secret": (stack) => ({
      destroy: true,
      sensitive_values: ["pw"],
      resources: { i: index(stack, "one", { analyzer: "${{ values.pw }}" }, protection) },
    }),
    rename: (stack) => ({ resources: { i: index(stack, "two", {}, protection) } }),
    disable: (stack) => ({ resources: { i: index(stack, "one", {}, { ...protection, enabled: false }) } }),
  };

  it.for(Object.keys(edits))("in a %s, applied or planned first", async (edit) => {
    for (const stack of [`${kind}-${edit}`, `${kind}-${edit}-saved`]) {
      await applied(stack, { i: index(stack, "one") });
      const edited = { stack, ...edits[edit]!(stack), ...everything };
      const run = await app.apply(stack.endsWith("saved") ? { plan_id: (await app.plan(edited)).id } : edited);
      expect(run.status).toBe(status);
      expect(await exists(urls.index(stack, "one"))).toBe(true);
    }
  });

  it("for an instance that its for_each loses in the same edit", async () => {
    const stack = `${kind}-each`;
    const each = (names: string[], more = {}) => ({
      k: key(stack, "${{ each.key }}", "v", { for_each: names, ...more }),
    });
    await applied(stack, each(["a", "b"]));
    expect((await app.apply({ stack, resources: each(["a"], protection) })).status).toBe(status);
    expect(await exists(urls.key(stack, "b"))).toBe(true);
  });

  it("in a message that renames or deletes", async () => {
    const stack = `${kind}-message`;
    await applied(stack, { a: key(stack, "a", "v"), b: key(stack, "b", "v") });
    expect((await message(stack, "a", key(stack, "renamed", "v", protection))).status).toBe(status);
    expect((await message(stack, "b", key(stack, "b", "v", protection), { action: "delete" })).status).toBe(status);
    expect([await exists(urls.key(stack, "a")), await exists(urls.key(stack, "b"))]).toEqual([true, true]);
  });
});

describe.concurrent("destroy", () => {
  it("refuses a file whose protection is misspelt or cannot be worked out", async () => {
    await applied("unsure", { k: key("unsure", "k", "v") });
    const destroy = (more: object, rest?: object) =>
      app.destroy({ stack: "unsure", resources: { k: key("unsure", "k", "v", more) }, ...rest });
    await expect(destroy({ lifecycle: { prevent_destory: true } })).rejects.toThrow("prevent_destroy");
    const guarded = { lifecycle: { prevent_destroy: "${{ values.keep }}" } };
    await expect(destroy(guarded, { required_values: ["keep"] })).rejects.toThrow("may be protected");
    await expect(destroy({}, { targets: ["k"] })).rejects.toThrow("targets");
    expect(await exists(urls.key("unsure", "k"))).toBe(true);
  });

  it("does not purge once the file no longer says so", async () => {
    await applied("unpurged", { s: secret("unpurged", "s", "v", { on_delete: "purge" }) });
    await app.destroy({ stack: "unpurged", resources: { s: secret("unpurged", "s", "v") } });
    expect(await exists(urls.secret("unpurged", "s").replace("secrets", "deletedsecrets"))).toBe(true);
  });

  it("of a stack that is not known is an error, but may be repeated for one that was", async () => {
    await expect(app.destroy("nowhere")).rejects.toMatchObject({ status: 404 });
    await expect(app.plan({ stack: "nowhere" }, { destroy: true })).rejects.toThrow("no stack called nowhere");
    await app.begin({ stack: "twice", resources: { k: key("twice", "k", "v") } });
    expect((await app.destroy("twice")).summary.delete).toBe(1);
    expect((await app.destroy("twice")).status).toBe("succeeded");
  });
});

describe.concurrent("mass deletion", () => {
  const keys = (stack: string, count: number, more = {}) => many(count, (i) => key(stack, `k${i}`, "v", more));
  const looped = (stack: string, names: string[]) => ({
    kept: key(stack, "kept", "v"),
    each: key(stack, "${{ each.key }}", "v", { for_each: names }),
  });

  it.for<[string, (stack: string) => [object, object]]>([
    ["emptied", (stack) => [keys(stack, 1), {}]],
    ["unrelated", (stack) => [keys(stack, 3), { other: key(stack, "other", "v") }]],
    ["cut-short", (stack) => [keys(stack, 19), keys(stack, 9)]],
    ["relabelled", (stack) => [keys(stack, 10), keys(stack, 10, { label: "dev" })]],
    ["no-instances", (stack) => [looped(stack, ["a", "b"]), looped(stack, [])]],
  ])("%s: nothing is written without consent, however often it is tried", async ([stack, files]) => {
    const [before, after] = files(stack);
    await applied(stack, before);
    const written = writesTo(stack);
    const plan = await app.plan({ stack, resources: after });
    expect(plan.changes.filter(({ action, data_loss }) => action === "conflict" && data_loss)).not.toEqual([]);
    for (let attempt = 0; attempt < 2; attempt++) {
      const { status, error } = await app.apply({ stack, resources: after });
      expect([status, error?.next]).toEqual(["failed", expect.stringContaining("--allow-data-loss")]);
    }
    expect(writesTo(stack)).toBe(written);
    expect((await app.apply({ plan_id: plan.id, ...everything })).status).toBe("succeeded");
    expect(actions(await app.plan({ stack, resources: after }))).toEqual({});
  });

  it.for<[string, (stack: string) => [object, object]]>([
    ["half", (stack) => [keys(stack, 20), keys(stack, 10)]],
    ["nine", (stack) => [keys(stack, 10), keys(stack, 1)]],
    ["one-instance", (stack) => [looped(stack, ["a"]), looped(stack, [])]],
    ["one-renamed", (stack) => [keys(stack, 1), keys(stack, 1, { label: "dev" })]],
    ["released", (stack) => [keys(stack, 12, RELEASE), {}]],
  ])("%s: needs no consent", async ([stack, files]) => {
    for (const resources of files(stack)) await applied(stack, resources);
  });
});

describe.concurrent("dependents", () => {
  const reference = (stack: string, uri: string) =>
    key(stack, "ref", undefined, {
      body: { content_type: "application/vnd.microsoft.appconfig.keyvaultref+json", value: { $json: { uri } } },
    });
  const ways = {
    expression: () => "${{ resources.s.versionless_id }}",
    address: (stack: string) => `https://${stack}.vault.azure.net/secrets/S`,
  };

  it.for(["expression", "address"] as const)("keep a secret that they name by %s", async (way) => {
    const stack = `used-by-${way}`;
    const kept = key(stack, "kept", "v");
    await applied(stack, { s: secret(stack, "s", "password"), kept });
    expect((await message(stack, "user", reference(stack, ways[way](stack)))).status).toBe("succeeded");

    expect((await message(stack, "s")).error?.message).toContain("used by user");
    const dropped = { stack, resources: { kept }, ...everything };
    expect(actions(await app.plan(dropped))).toEqual({ s: "conflict" });
    expect((await app.apply(dropped)).error?.message).toContain("used by user");
    const renamed = { stack, resources: { s: secret(stack, "t", "password"), kept } };
    expect(actions(await app.plan(renamed))).toEqual({ s: "replace", "s (replaced)": "conflict" });
    expect((await app.apply(renamed)).error?.message).toContain("used by user");
    expect(await exists(urls.secret(stack, "s"))).toBe(true);

    await message(stack, "user");
    await applied(stack, renamed.resources);
    expect(await exists(urls.secret(stack, "s"))).toBe(false);
  });

  it("count as the file declares them now", async () => {
    const stack = "refers";
    const [s, user] = [secret(stack, "s", "password"), reference(stack, ways.address(stack))];
    await applied(stack, { s, user });
    expect((await app.apply({ stack, resources: { user } })).error?.message).toContain("used by user");
    await applied(stack, { user: key(stack, "ref", "plain") });
    expect(await exists(urls.secret(stack, "s"))).toBe(false);
  });
});

it.concurrent("takes an exact key for that key alone, in replace and in allow_data_loss", async () => {
  const [stack, wild, api] = ["exact", 'h["*.contoso.com"]', 'h["api.contoso.com"]'];
  const h = index(stack, "${{ each.value }}", {}, { for_each: { "*.contoso.com": "wild", "api.contoso.com": "api" } });
  await applied(stack, { h });
  const file = { stack, resources: { h } };
  expect(actions(await app.plan(file, { replace: [wild], ...everything }))).toEqual({ [wild]: "replace" });
  const run = await app.apply(file, { replace: ["h"], allow_data_loss: [wild] });
  expect(actions(run)).toEqual({ [wild]: "replace", [api]: "conflict" });
  expect((await message(stack, api, undefined, { allow_data_loss: [wild] })).status).toBe("failed");
});

it.concurrent("holds a restored record to be unknown until read, and never acts on it by itself", async () => {
  const stack = "restored";
  const resources = {
    s: secret(stack, "s", "old-password"),
    k: key(stack, "k", "ours"),
    same: key(stack, "same", "v"),
  };
  await applied(stack, resources, { on_drift: "repair" });
  const { sealed } = await app.get(`/api/stacks/${stack}/export`);
  await app.destroy({ stack, defaults: RELEASE, resources });
  await app.simulator.request("PUT", urls.secret(stack, "s"), { body: { value: "new-password" } });
  await app.simulator.request("PUT", urls.key(stack, "k"), { body: { value: "a stranger's" } });
  await app.run((await (await app.post(`/api/stacks/${stack}/restore`, { sealed })).json()).id);
  expect((await app.state(stack)).counts).toMatchObject({ unknown: 3, in_sync: 0 });

  for (let sweeps = 0; sweeps < 2; sweeps++) await app.drift(stack);
  expect((await app.state(stack)).counts).toMatchObject({ drifted: 2, in_sync: 1 });
  expect(actions(await app.destroy(stack, { target: ["k"] }))).toEqual({ k: "conflict" });
  expect(await valueAt(urls.secret(stack, "s"))).toBe("new-password");
  expect(await valueAt(urls.key(stack, "k"))).toBe("a stranger's");
  await app.drift(stack, { repair: true, target: ["k"] });
  expect(await valueAt(urls.key(stack, "k"))).toBe("ours");
});
