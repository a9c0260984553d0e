// Guarantees 3, 4 and 9: nobody else's work is overwritten, nothing is written needlessly, nothing is lost by surprise.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { actions, index, key, many, secret, statuses, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const put = (url: string, value: string) => app.simulator.request("PUT", url, { body: { value } });
const read = async (url: string) => ((await app.simulator.request("GET", url)).body as any)?.value;
const requestsTo = (name: string) => app.simulator.log.filter(({ host }) => host.startsWith(`${name}.`));
const writesTo = (name: string) => requestsTo(name).filter(({ method }) => method !== "GET");
const applySaved = async (id: string, more = {}) =>
  app.run((await (await app.post("/api/apply", { plan_id: id, ...more })).json()).id);

describe.concurrent("ownership", () => {
  it("F08 reports a conflict until a resource is adopted, and then names its owner to others", async () => {
    await put(urls.key("f08", "Db:Host"), "theirs");
    await put(urls.key("f08", "Same"), "same");
    const resources = { host: key("f08", "Db:Host", "ours"), same: key("f08", "Same", "same") };
    expect(await app.apply({ stack: "f08", resources })).toMatchObject({ status: "failed", summary: { conflict: 2 } });
    expect(writesTo("f08")).toEqual([]);

    const adopting = { stack: "f08", defaults: { adopt: true }, resources };
    expect((await app.plan(adopting)).changes).toMatchObject([
      { action: "adopt", diff: [{ path: "value", before: "theirs", after: "ours" }] },
      { action: "adopt", diff: [] },
    ]);
    await app.apply(adopting);
    expect(writesTo("f08")).toHaveLength(1);
    const second = await app.apply({ ...adopting, stack: "f08-second" });
    expect(second.resources.map(({ reason }) => reason)).toEqual(Array(2).fill(expect.stringContaining("stack f08")));
    expect(writesTo("f08")).toHaveLength(1);
  });

  it("gives a resource that two stacks create at once to exactly one", async () => {
    const runs = await Promise.all(
      ["a", "b"].map((s) => app.apply({ stack: `race-${s}`, resources: { s: secret("race", "s", s) } })),
    );
    expect(runs.map(({ status }) => status).sort()).toEqual(["failed", "succeeded"]);
    expect(writesTo("race")).toHaveLength(1);
  });

  it("leaves alone a key that someone creates between the check and the write", async () => {
    const url = urls.key("between", "k");
    app.simulator.fault({
      host: "between.azconfig.io",
      method: "PUT",
      count: 1,
      kind: "hook",
      before: () => put(url, "theirs"),
    });
    const run = await app.apply({ stack: "between", resources: { k: key("between", "k", "ours") } });
    expect(run).toMatchObject({ status: "failed", summary: { conflict: 1 } });
    expect(await read(url)).toBe("theirs");
    await app.destroy("between");
    expect(await read(url)).toBe("theirs");
  });

  it("renames and swaps keys without a write", async () => {
    const [one, two] = [key("rename", "one", "1"), key("rename", "two", "2")];
    await app.apply({ stack: "rename", resources: { a: one, b: two } });
    expect(await app.apply({ stack: "rename", resources: { a: two, c: one } })).toMatchObject({
      status: "succeeded",
      summary: { record: 2 },
    });
    expect(writesTo("rename")).toHaveLength(2);
    expect((await app.state("rename")).resources.map(({ key, id }) => [key, id]).sort()).toEqual([
      ["a", "rename.azconfig.io/kv/two"],
      ["c", "rename.azconfig.io/kv/one"],
    ]);
  });

  it("keeps the old resource while its replacement cannot be made", async () => {
    await app.apply({ stack: "move", resources: { k: key("move", "old", "v") } });
    const refusal = app.simulator.fault({ host: "move.azconfig.io", method: "PUT", kind: "status", status: 400 });
    const moved = { stack: "move", resources: { k: key("move", "new", "v") } };
    expect((await app.apply(moved)).status).toBe("failed");
    expect(await read(urls.key("move", "old"))).toBe("v");
    refusal.remove();
    expect(await app.apply(moved)).toMatchObject({ status: "succeeded", summary: { replace: 1 } });
    expect([await read(urls.key("move", "old")), await read(urls.key("move", "new"))]).toEqual([undefined, "v"]);
    expect((await app.state("move")).resources).toMatchObject([{ status: "in_sync" }]);
  });

  it("F09 remembers prevent_destroy after the declaration is gone, and can release", async () => {
    const stack = (more: object) => ({ stack: "f09", resources: { i: index("f09", "hotels", {}, more) } });
    await app.apply(stack({ lifecycle: { prevent_destroy: true } }));
    const emptied = { stack: "f09", resources: {} };
    expect((await app.apply(emptied, { allow_data_loss: ["*"] })).error?.message).toContain("prevent_destroy");
    expect((await app.destroy("f09")).status).toBe("failed");
    expect(actions(await app.apply(stack({ on_delete: "release" })))).toEqual({ i: "record" });
    expect(actions(await app.apply(emptied))).toEqual({ i: "release" });
    expect(writesTo("f09")).toHaveLength(1);
    const other = { stack: "f09-other", resources: { i: index("f09", "hotels", {}, { adopt: true }) } };
    expect((await app.apply(other)).status).toBe("succeeded");
  });

  it("asks for consent before a move to another endpoint, and never repairs by rebuilding", async () => {
    await app.apply({
      stack: "consent",
      on_drift: "repair",
      resources: { k: key("consent", "k", "v"), i: index("consent", "hotels", { searchable: true }) },
    });
    const moved = {
      stack: "consent",
      on_drift: "repair",
      resources: { k: key("consent2", "k", "v"), i: index("consent", "hotels", { searchable: true }) },
    };
    expect((await app.apply(moved)).resources).toMatchObject([{ key: "k", action: "conflict", data_loss: true }]);
    expect(writesTo("consent2")).toEqual([]);
    expect((await app.apply(moved, { allow_data_loss: ["k"] })).status).toBe("succeeded");

    await app.simulator.request("DELETE", urls.index("consent", "hotels"));
    await app.simulator.request("PUT", urls.index("consent", "hotels"), {
      body: { name: "hotels", ...index("", "", { searchable: false }).body },
    });
    const before = writesTo("consent").length;
    expect((await app.drift("consent", { repair: true })).error?.message).toContain("drift repair never");
    expect(writesTo("consent")).toHaveLength(before);
  });

  it("F21 finds one change among many with list reads, and sends one write", async () => {
    const resources = many(1200, (i) => key("f21", `app:${i}`, "v"));
    await app.apply({ stack: "f21", resources });
    const changed = { stack: "f21", resources: { ...resources, r7: key("f21", "app:7", "w") } };
    const before = requestsTo("f21").length;
    expect((await app.plan(changed)).changes.filter(({ action }) => action !== "none")).toMatchObject([
      { key: "r7", diff: [{ before: "v", after: "w" }] },
    ]);
    expect(requestsTo("f21").length - before).toBeLessThan(30);
    await app.apply(changed);
    expect(writesTo("f21")).toHaveLength(1201);
  });

  it("restores a backup into another deployment, without a write", async () => {
    const stack = {
      stack: "backup",
      resources: {
        s: secret("backup", "s", "hunter2-secret"),
        k: key("backup", "k", "$${{ text }}", { locks: ["a"] }),
      },
    };
    await app.apply(stack);
    const exported = await app.get("/api/stacks/backup/export");
    expect(JSON.stringify(exported)).not.toContain("hunter2-secret");
    const values = { [exported.declarations.sensitive_values[0]]: "hunter2-secret" };
    expect(actions(await app.plan({ ...exported.declarations, values }))).toEqual({ s: "record", k: "record" });

    const other = await startDeployment({ simulator: app.simulator });
    try {
      expect((await other.post("/api/stacks/another/restore", exported)).status).toBe(400);
      const { id } = await (await other.post("/api/stacks/backup/restore", exported)).json();
      expect(await other.run(id)).toMatchObject({ status: "succeeded", summary: { record: 2 } });
      expect(actions(await other.plan(stack))).toEqual({});
      expect((await other.plan({ ...stack, stack: "rival" })).changes[0]?.reason).toContain("stack backup");
      expect(writesTo("backup")).toHaveLength(2);
    } finally {
      await other.stop();
    }
  });
});

describe.concurrent("saved plans", () => {
  const limits = (store: string, limit: string) => ({
    stack: store,
    resources: { limit: key(store, "Limit", limit), other: key(store, "Other", "x") },
  });

  it("F19 applies once, and is not made stale by what it does not touch", async () => {
    await app.apply(limits("once", "10"));
    const { id } = await app.plan(limits("once", "20"));
    expect((await app.get("/api/stacks/once/plans")).plans).toMatchObject([{ id }]);
    await put(urls.key("once", "Other"), "drifted");
    const [first, second] = await Promise.all([applySaved(id), applySaved(id)]);
    expect(first).toMatchObject({ status: "succeeded", summary: { update: 1 } });
    expect([second, await applySaved(id)]).toEqual([first, first]);
    expect(writesTo("once")).toHaveLength(3);
    expect(await read(urls.key("once", "Other"))).toBe("drifted");
    expect((await app.get("/api/stacks/once/plans")).plans).toEqual([]);
  });

  it("F19 is stale once someone changes what it touches, even just before the write", async () => {
    await app.apply(limits("stale", "10"));
    const early = await app.plan(limits("stale", "20"));
    await put(urls.key("stale", "Limit"), "15");
    expect((await applySaved(early.id)).error).toMatchObject({
      code: "StalePlan",
      message: expect.stringContaining("limit"),
    });

    const late = await app.plan(limits("stale", "20"));
    app.simulator.fault({
      host: "stale.azconfig.io",
      method: "PUT",
      count: 1,
      kind: "hook",
      before: () => put(urls.key("stale", "Limit"), "16"),
    });
    expect((await applySaved(late.id)).error?.message).toContain("stale");
    expect(await read(urls.key("stale", "Limit"))).toBe("16");
  });

  it("F19 checks a secret's version just before writing it", async () => {
    const stack = (value: string) => ({ stack: "vaulted", resources: { s: secret("vaulted", "s", value) } });
    await app.apply(stack("one"));
    const { id } = await app.plan(stack("two"));
    // After the read that checks the whole plan, and before the one that precedes the write.
    app.simulator.fault({
      host: "vaulted.vault.azure.net",
      count: 1,
      kind: "hook",
      after: () => put(urls.secret("vaulted", "s"), "theirs"),
    });
    expect(statuses(await applySaved(id))).toEqual({ s: "failed" });
    expect(await read(urls.secret("vaulted", "s"))).toBe("theirs");
  });

  it("takes consent when it is applied", async () => {
    await app.apply({ stack: "later", resources: { i: index("later", "hotels") } });
    const { id, changes } = await app.plan({ stack: "later", resources: {} });
    expect(changes).toMatchObject([{ action: "conflict", data_loss: true }]);
    expect(await applySaved(id, { allow_data_loss: ["i"] })).toMatchObject({
      status: "succeeded",
      summary: { delete: 1 },
    });
  });
});
