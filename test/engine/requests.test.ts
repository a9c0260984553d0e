import { QueueClient } from "@azure/storage-queue";
import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { eventually } from "./eventually.ts";
import { actions, key, many, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const valueOf = async (store: string, name: string) =>
  ((await app.simulator.request("GET", urls.key(store, name))).body as any)?.value;
const writesTo = (store: string) =>
  app.simulator.log.filter((r) => r.host === `${store}.azconfig.io` && r.method !== "GET");
const apply = (stack: string, id: string, name: string, value: unknown, more: object = {}) => ({
  action: "apply",
  stack,
  key: name,
  request_id: `${stack}-${id}`,
  resource: key(stack, name, value),
  ...more,
});
async function outcome(message: any) {
  await app.send(message);
  return app.request(message.request_id);
}

describe.concurrent("resource messages", () => {
  it("takes base64 as well as JSON text", async () => {
    await app.send(Buffer.from(JSON.stringify(apply("encoded", "1", "k", "café"))).toString("base64"));
    expect((await app.request("encoded-1")).status).toBe("succeeded");
    expect(await valueOf("encoded", "k")).toBe("café");
  });

  it("waits, if asked, for the outcome of a message that has not been taken in yet", async () => {
    const outcome = app.get("/api/requests/early-1?wait=20");
    await app.send(apply("early", "1", "k", "v"));
    expect(await outcome).toMatchObject({ request_id: "early-1" });
  });

  it("records a bad message as rejected, with every problem, and writes nothing", async () => {
    const resource = { ...key("bad", "k", "v"), lable: "prod", timeouts: { create: "soon" } };
    const { status, error } = await outcome(apply("bad", "1", "k", "v", { resource }));
    expect(status).toBe("rejected");
    expect(error?.message).toMatch(/lable.*label/);
    expect(error?.message).toMatch(/timeouts\.create/);
    expect(writesTo("bad")).toEqual([]);
  });

  it.each(["{not json", "123", "null", "[]"])(
    "rejects %s under its message id, and does not retry it",
    async (text) => {
      const { messageId } = await new QueueClient(app.storage, "trimtab-requests").sendMessage(text);
      expect((await app.request(messageId)).status).toBe("rejected");
      expect(app.events("invocation.failed")).toEqual([]);
    },
  );

  it("keeps the highest sequence, whatever the order of arrival, also after a delete", async () => {
    await outcome(apply("order", "5", "k", "five", { sequence: 5 }));
    expect((await outcome(apply("order", "3", "k", "three", { sequence: 3 }))).status).toBe("superseded");
    expect(await valueOf("order", "k")).toBe("five");
    const deletion = { action: "delete", stack: "order", key: "k", request_id: "order-7", sequence: 7 };
    expect((await outcome(deletion)).summary.delete).toBe(1);
    expect((await outcome(apply("order", "6", "k", "six", { sequence: 6 }))).status).toBe("superseded");
    expect(await valueOf("order", "k")).toBeUndefined();
  });

  it("ends each of a burst of messages for one key, and keeps the value of one that succeeded", async () => {
    for (let i = 0; i < 12; i++) await app.send(apply("quick", String(i), "k", `v${i}`));
    await Promise.all(Array.from({ length: 12 }, (_, i) => app.request(`quick-${i}`)));
    const applied = await valueOf("quick", "k");
    const outcomes = await Promise.all(Array.from({ length: 12 }, (_, i) => app.request(`quick-${i}`)));
    expect(outcomes.every(({ status }) => ["succeeded", "superseded", "rejected"].includes(status))).toBe(true);
    expect(outcomes[Number(applied.slice(1))]?.status).toBe("succeeded");
  });

  it("is not changed by a message that comes again after a later one", async () => {
    const first = apply("twice", "a", "k", "first");
    const before = await outcome(first);
    await outcome(apply("twice", "b", "k", "second", { sequence: 1 }));
    await app.send(first);
    await outcome(apply("twice", "c", "other", "x"));
    expect(await valueOf("twice", "k")).toBe("second");
    expect(await app.request("twice-a")).toEqual(before);
    expect((await app.post("/api/requests", apply("twice", "a", "k", "third"))).status).toBe(409);
  });

  it("waits for a resource that it refers to, and times out if that never comes", async () => {
    await app.send(apply("refs", "user", "user", "${{ resources.used.name }}"));
    await eventually(async () => (await app.fetch("/api/requests/refs-user")).text()).toContain("Waiting for used");
    await outcome(apply("refs", "used", "used", "x"));
    expect((await app.request("refs-user")).status).toBe("succeeded");
    expect(await valueOf("refs", "user")).toBe("used");

    const resource = key("refs", "lonely", "${{ resources.nobody.name }}", { timeouts: { create: "1s" } });
    expect(await outcome(apply("refs", "lonely", "lonely", "", { resource }))).toMatchObject({
      status: "failed",
      error: { code: "Timeout", message: expect.stringContaining("nobody") },
    });
    const cycle = await outcome(apply("refs", "cycle", "used", "${{ resources.user.name }}", { sequence: 1 }));
    expect(cycle.error?.message).toContain("used -> user -> used");
  });

  it("lives beside a file's resources: an apply leaves it, and destroy removes both", async () => {
    await app.apply({
      stack: "beside",
      values: { region: "west" },
      resources: many(2, (i) => key("beside", `f${i}`, "x")),
    });
    await outcome(apply("beside", "1", "m", "${{ values.region }}"));
    expect(await valueOf("beside", "m")).toBe("west");
    expect(actions(await app.plan({ stack: "beside", resources: { mine: key("beside", "m", "x") } })).mine).toBe(
      "conflict",
    );
    expect((await app.apply({ stack: "beside", resources: {} }, { allow_data_loss: ["*"] })).summary.delete).toBe(2);
    expect(await valueOf("beside", "m")).toBe("west");
    expect((await app.destroy("beside")).summary.delete).toBe(1);
  });

  it("takes a 2 MB notebook over HTTP, beyond what a row or a message holds", async () => {
    const source = randomBytes(1_500_000).toString("base64");
    const resource = {
      type: "Microsoft.Synapse/workspaces/notebooks@2020-12-01",
      parent_id: "large.dev.azuresynapse.net",
      name: "big",
      body: {
        properties: {
          nbformat: 4,
          nbformat_minor: 2,
          metadata: {},
          cells: [{ cell_type: "code", metadata: {}, source: [source] }],
        },
      },
    };
    const answer = await app.post("/api/requests", { action: "apply", stack: "large", key: "big", resource });
    const { id } = await answer.json();
    expect((await app.run(id)).status).toBe("succeeded");
    expect((await app.get(answer.headers.get("location")!)).status).toBe("succeeded");
    const { body } = await app.simulator.request(
      "GET",
      "https://large.dev.azuresynapse.net/notebooks/big?api-version=2020-12-01",
    );
    expect((body as any).properties.cells[0].source[0] === source).toBe(true);
    expect(await app.drift("large")).toMatchObject({ status: "succeeded", summary: { none: 1 } });
  });

  it("ends a poisoned request with a visible reason", async () => {
    await app.send(apply("poisoned", "1", "k", "v"), "trimtab-requests-poison");
    expect(await app.request("poisoned-1")).toMatchObject({ status: "failed", error: { code: "Poison" } });
    expect(writesTo("poisoned")).toEqual([]);
  });
});
