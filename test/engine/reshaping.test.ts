// Applies that change several related things at once, or only part of what they set out to.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { actions, index, key, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const read = async (url: string) => (await app.simulator.request("GET", url)).body as any;
const writes = (name: string) =>
  app.simulator.log
    .filter((r) => r.host.startsWith(`${name}.`) && r.method !== "GET")
    .map((r) => `${r.method} ${r.path}`);
const alias = (service: string, name: string, target: string, more = {}) => ({
  type: "Microsoft.Search/searchServices/aliases@2026-04-01",
  parent_id: `${service}.search.windows.net`,
  name,
  body: { indexes: [target] },
  ...more,
});
const aliased = async (service: string, name: string) =>
  (await read(`https://${service}.search.windows.net/aliases/${name}?api-version=2026-04-01`)).indexes;
const applySaved = async (id: string) => app.apply({ plan_id: id });

describe.concurrent("rebuilds", () => {
  const searchable = (on: boolean) => ({ searchable: on });

  it("keeps an alias that moves to another index while its old one is rebuilt", async () => {
    const stack = (on: boolean, target: string) => ({
      stack: "swap",
      resources: {
        blue: index("swap", "blue", searchable(on)),
        green: index("swap", "green"),
        live: alias("swap", "live", target),
      },
    });
    await app.apply(stack(false, "blue"));
    expect((await app.apply(stack(true, "green"), { allow_data_loss: ["blue"] })).status).toBe("succeeded");
    expect(await aliased("swap", "live")).toEqual(["green"]);
    expect(actions(await app.plan(stack(true, "green")))).toEqual({});
  });

  it("refuses before any write when something protected is in the way", async () => {
    const guarded = alias("guarded", "two", "blue", { lifecycle: { prevent_destroy: true } });
    const stack = (on: boolean) => ({
      stack: "guarded",
      resources: { blue: index("guarded", "blue", searchable(on)), one: alias("guarded", "one", "blue"), two: guarded },
    });
    await app.apply(stack(false));
    expect((await app.apply(stack(true), { allow_data_loss: ["blue"] })).error?.message).toContain("prevent_destroy");
    expect(writes("guarded")).toHaveLength(3);
  });

  it("puts back what stepped aside when the rebuild fails", async () => {
    const stack = (on: boolean) => ({
      stack: "undone",
      resources: { blue: index("undone", "blue", searchable(on)), one: alias("undone", "one", "blue") },
    });
    await app.apply(stack(false));
    app.simulator.fault({
      host: "undone.search.windows.net",
      method: "DELETE",
      path: "/indexes",
      kind: "status",
      status: 400,
    });
    expect((await app.apply(stack(true), { allow_data_loss: ["blue"] })).status).toBe("failed");
    expect(writes("undone")).toContain("DELETE /aliases('one')");
    expect(await aliased("undone", "one")).toEqual(["blue"]);
  });
});

describe.concurrent("partial and crossing changes", () => {
  it("repairs nothing with a value that an unfinished apply left unknown", async () => {
    const stack = (members: string[]) => ({
      stack: "half",
      on_drift: "repair",
      resources: {
        g: key("half", "g-${{ each.key }}", "v", { for_each: members }),
        all: key("half", "all", "${{ join(',', resources.g.*.name) }}"),
      },
    });
    await app.apply(stack(["a"]));
    await app.simulator.request("PUT", urls.key("half", "g-b"), { body: { value: "theirs" } });
    await app.apply(stack(["a", "b"]));
    expect(actions(await app.drift("half"))).toEqual({ all: "unknown" });
    expect((await read(urls.key("half", "all"))).value).toBe("g-a");
  });

  it("leaves disabled a key that was rotated and then disabled", async () => {
    const signing = {
      type: "Microsoft.KeyVault/vaults/keys@7.4",
      parent_id: "halted.vault.azure.net",
      name: "k",
      body: { kty: "EC" },
    };
    await app.apply({ stack: "halted", on_drift: "repair", resources: { signing } });
    await app.simulator.request("POST", "https://halted.vault.azure.net/keys/k/rotate?api-version=7.4");
    await app.simulator.request("PATCH", "https://halted.vault.azure.net/keys/k/?api-version=7.4", {
      body: { attributes: { enabled: false } },
    });
    expect(await app.drift("halted")).toMatchObject({ status: "succeeded", summary: { none: 1 } });
    expect(writes("halted")).toHaveLength(1);
  });

  it("does not delete, for a target, a resource that another key has taken over", async () => {
    await app.apply({ stack: "aimed", resources: { a: key("aimed", "X", "x") } });
    await app.apply(
      { stack: "aimed", resources: { b: key("aimed", "X", "x"), a: key("aimed", "Y", "y") } },
      { target: ["a"] },
    );
    expect(writes("aimed")).toEqual(["PUT /kv/X", "PUT /kv/Y"]);
  });

  it("deletes a replaced resource before what only it depended on", async () => {
    await app.apply({
      stack: "turn",
      resources: { d: key("turn", "D", "v"), p: key("turn", "P1", "v", { depends_on: ["d"] }) },
    });
    await app.apply({ stack: "turn", resources: { p: key("turn", "P2", "v") } }, { allow_data_loss: ["*"] });
    expect(writes("turn").slice(2)).toEqual(["PUT /kv/P2", "DELETE /kv/P1", "DELETE /kv/D"]);
  });

  it("lets an older saved plan leave a newer apply's lookups and outputs alone", async () => {
    await app.simulator.request("PUT", urls.key("older", "source"), { body: { value: "read" } });
    const base = { stack: "older", resources: { a: key("older", "a", "1") } };
    await app.apply(base);
    const { id } = await app.plan({ ...base, resources: { a: key("older", "a", "2") } });
    await app.apply({
      ...base,
      data: { source: { ...key("older", "source", ""), body: undefined, response_export_values: ["value"] } },
      resources: { ...base.resources, b: key("older", "b", "${{ data.source.output.value }}") },
      outputs: { read: "${{ data.source.output.value }}" },
    });
    expect((await applySaved(id)).status).toBe("succeeded");
    await app.drift("older");
    expect(await app.state("older")).toMatchObject({ counts: { in_sync: 2 }, outputs: { read: "read" } });
  });

  it("makes a saved plan stale when someone changes the resource that it would replace", async () => {
    await app.apply({ stack: "left", resources: { k: key("left", "old", "v") } });
    const { id } = await app.plan({ stack: "left", resources: { k: key("left", "new", "v") } });
    await app.simulator.request("PUT", urls.key("left", "old"), { body: { value: "theirs" } });
    expect((await applySaved(id)).error?.code).toBe("StalePlan");
    expect(writes("left")).toHaveLength(1);
  });
});
