import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { QueueClient } from "@azure/storage-queue";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { buildApp } from "../../scripts/bundles.ts";
import { startHostProcess } from "../support/host.ts";
import { freshStorage, interruptibleStorage } from "../support/storage.ts";

const KEY = { "x-functions-key": "open-sesame" };
let scratch: string;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "trimtab-host-"));
  await buildApp(scratch, { index: "test/local/sample-app.ts" });
});
afterAll(() => rm(scratch, { recursive: true }));

async function start(queues: object = {}, given: Record<string, string | undefined> = {}, drainSeconds?: number) {
  const appFolder = await mkdtemp(join(scratch, "app-"));
  await cp(join(scratch, "app"), appFolder, { recursive: true });
  const extensions = { queues: { messageEncoding: "none", maxPollingInterval: "00:00:00.100", ...queues } };
  await writeFile(join(appFolder, "host.json"), JSON.stringify({ extensions }));
  const settings = {
    STORAGE: await freshStorage(),
    JOB_QUEUE: "Jobs",
    SCHEDULE: "0 0 0 29 2 *",
    TRIMTAB_KEY: "open-sesame",
    FUNCTIONS_REQUEST_BODY_SIZE_LIMIT: "1000",
    ...given,
  };
  const logs: string[] = [];
  const host = await startHostProcess({ appFolder, settings, logs, drainSeconds });
  const jobs = new QueueClient(settings.STORAGE, "jobs");
  await jobs.createIfNotExists();
  return {
    ...host,
    jobs,
    logs,
    events: (name: string) => logs.map((line) => JSON.parse(line)).filter(({ event }) => event === name),
    call: (path: string, init?: RequestInit) => fetch(host.url + path, init),
    json: async (path: string, init?: RequestInit): Promise<any> => (await fetch(host.url + path, init)).json(),
    length: async () => (await jobs.getProperties()).approximateMessagesCount,
  };
}

async function startForTest(...options: Parameters<typeof start>) {
  const host = await start(...options);
  onTestFinished(async () => {
    await host.kill();
  });
  return host;
}

describe("a running host", () => {
  let host: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    host = await start({ maxDequeueCount: 3 });
  });
  afterAll(() => host.kill());

  test.each([
    ["/api/items/newest", "newest", {}],
    ["/API/Items/7/", "item", { id: "7" }],
    ["/api/items/caf%C3%A9%20noir/a%252Fb", "item", { id: "café noir", part: "a%2Fb" }],
    ["/api/items/a%2Fb", "item", { id: "a", part: "b" }],
    ["/api/items/7/a%2fb", "rest", { rest: "7/a/b" }],
    ["/api/items/a/b/c", "rest", { rest: "a/b/c" }],
    ["/api/items", "rest", {}],
  ])("routes %s", async (path, name, params) => {
    const answer = await host.json(path);
    expect([answer.function, answer.params]).toEqual([name, params]);
  });

  test.each([
    ["GET", "/items/7", 404],
    ["DELETE", "/api/items/7", 404],
    ["GET", "/api/items/%ff", 400],
    ["GET", `/api/items/7?q=${"x".repeat(4096)}`, 414],
    ["GET", "/api/guarded", 401],
    ["GET", "/api/guarded?code=open", 401],
    ["GET", "/api/guarded?code=open-sesame", 200],
    ["POST", "/admin/functions/tick", 401],
    ["GET", "/admin/host/status", 401],
    ["POST", "/admin/functions/job?code=open-sesame", 404],
  ])("answers %s number %# with its status", async (method, path, status) => {
    expect((await host.call(path, { method })).status).toBe(status);
  });

  test("listens on loopback", () => {
    expect(new URL(host.url).hostname).toBe("127.0.0.1");
  });

  test("passes body, query and headers, but not a caller's claim to be signed in", async () => {
    const headers = { ...KEY, "X-MS-Client-Principal": btoa("{}"), "x-ms-client-principal-name": "admin" };
    const answer = await host.json("/api/guarded?a=1&a=2&b=%26", { method: "POST", headers, body: "ünï" });
    expect(answer).toMatchObject({ body: "ünï", query: { a: "1,2", b: "&" }, user: null, headers: KEY });
    expect(Object.keys(answer.headers).join()).not.toContain("principal");
  });

  test("refuses a body over the limit, and drops one without a length", async () => {
    expect((await host.call("/api/items/1", { method: "POST", body: "x".repeat(1001) })).status).toBe(413);
    const text = await new Promise<string>((resolve) => {
      const chunked = request(`${host.url}/api/items/1`, { method: "POST" }, (response) =>
        response.once("data", resolve),
      );
      chunked.write("in chunks");
      chunked.end();
    });
    expect(JSON.parse(text).body).toBe("");
  });

  test("turns a throw into a bare 500, and logs the stack without the error's members", async () => {
    const response = await host.call("/api/broken");
    expect([response.status, await response.text()]).toEqual([500, ""]);
    const failure = { level: "error", function: "broken", message: expect.stringContaining("out of order") };
    await expect.poll(() => host.events("invocation.failed")).toMatchObject([failure]);
    expect(host.events("after").at(-1)).toMatchObject({ failed: true, from: "preInvocation" });
    expect(host.logs.join()).not.toContain("canary");
  });

  test("fires a timer on request", async () => {
    expect((await host.call("/admin/functions/tick", { method: "POST", headers: KEY })).status).toBe(202);
    await expect.poll(() => host.events("tick")).toMatchObject([{ timer: { isPastDue: false } }]);
  });

  test("delivers messages with the real host's metadata, deletes them and counts them", async () => {
    const { messageId } = await host.jobs.sendMessage("123");
    await host.jobs.sendMessage(JSON.stringify({ ID: "mine", Nested: { Deep: 1 }, list: [1] }));
    await expect.poll(() => host.events("job")).toHaveLength(2);
    const [number, object] = host.events("job");
    expect(number).toMatchObject({ payload: 123, metadata: { id: messageId, dequeueCount: 1 } });
    expect(Date.parse(number.metadata.insertionTime)).toBeLessThan(Date.parse(number.metadata.nextVisibleTime));
    expect(object.metadata).toMatchObject({ id: "mine", nested: { deep: 1 } });
    expect(object.metadata).not.toHaveProperty("list");
    await expect.poll(host.length).toBe(0);
    expect(await host.json("/admin/host/status", { headers: KEY })).toMatchObject({ queueInvocations: 2 });
  });

  test("poisons a message that fails maxDequeueCount times", async () => {
    await host.jobs.sendMessage('{"fail":true}');
    await expect.poll(() => host.events("poison")).toMatchObject([{ payload: { fail: true } }]);
    const tries = host.events("job").filter(({ payload }) => payload.fail);
    expect(tries.map(({ metadata }) => metadata.dequeueCount)).toEqual([1, 2, 3]);
    await expect.poll(host.length).toBe(0);
  });
});

test("base64 messages are decoded, and others, like those taken too often, go to poison unhandled", async () => {
  const STORAGE = await freshStorage();
  const jobs = new QueueClient(STORAGE, "jobs");
  await jobs.create();
  await jobs.sendMessage(btoa("worn"));
  const taken = (await jobs.receiveMessages()).receivedMessageItems[0]!;
  await jobs.updateMessage(taken.messageId, taken.popReceipt, taken.messageText, 0);
  await jobs.sendMessage("{not base64}");
  await jobs.sendMessage(Buffer.from("größe").toString("base64"));

  const host = await startForTest({ messageEncoding: "base64", maxDequeueCount: 1 }, { STORAGE });
  await expect.poll(() => host.events("poison")).toMatchObject([{ payload: "worn" }]);
  await expect.poll(host.length).toBe(0);
  expect(host.events("job")).toMatchObject([{ payload: "größe" }]);
});

test("no more messages run at once than batchSize and newBatchThreshold allow", async () => {
  const STORAGE = await freshStorage();
  const jobs = new QueueClient(STORAGE, "jobs");
  await jobs.create();
  for (let count = 0; count < 8; count++) await jobs.sendMessage('{"hold":"SIGUSR2"}');
  const host = await startForTest({ batchSize: 2, newBatchThreshold: 2 }, { STORAGE });
  for (const total of [4, 8]) {
    await expect.poll(() => host.events("job")).toHaveLength(total);
    process.kill(host.pid, "SIGUSR2");
  }
  await expect.poll(host.length).toBe(0);
  expect(Math.max(...host.events("job").map(({ running }) => running))).toBe(4);
});

test("the app's own sends wake an idle listener, a delayed one when it is due; schedules run", async () => {
  const host = await startForTest({ maxPollingInterval: "01:00:00" }, { SCHEDULE: "0/1 * * * * *" });
  await host.call("/api/send?delay=1", { method: "POST", body: "later" });
  await expect.poll(() => host.events("job")).toMatchObject([{ payload: "later" }]);
  await expect.poll(() => host.events("tick").length).toBeGreaterThan(0);
});

test("SIGTERM lets running work finish, gives back what will not, and tells the app", async () => {
  const host = await startForTest({}, {}, 1);
  await host.jobs.sendMessage('{"hold":"SIGTERM"}');
  await host.jobs.sendMessage('{"hold":"never"}');
  await expect.poll(() => host.events("job")).toHaveLength(2);

  expect(await host.kill("SIGTERM")).toBe(0);
  expect(host.events("job.done")).toHaveLength(1);
  expect(host.events("terminate")).toMatchObject([{ from: "appStart" }]);
  const { peekedMessageItems } = await host.jobs.peekMessages({ numberOfMessages: 5 });
  expect(peekedMessageItems).toMatchObject([{ messageText: '{"hold":"never"}' }]);
});

test("the host outlives its storage and carries on when it is back", async () => {
  const storage = await interruptibleStorage();
  onTestFinished(() => storage.stop());
  const host = await startForTest({}, { STORAGE: storage.connectionString });
  await storage.goAway();
  await expect.poll(() => host.events("queue.unreachable")).toContainEqual(expect.objectContaining({ queue: "jobs" }));
  expect((await host.call("/api/items/1")).status).toBe(200);

  await storage.comeBack();
  await host.jobs.sendMessage("again");
  await expect.poll(() => host.events("job")).toMatchObject([{ payload: "again" }]);
});

test.each([
  [{ SCHEDULE: undefined }, "The setting SCHEDULE is not set."],
  [{ SCHEDULE: "0 61 * * * *" }, 'The schedule "0 61 * * * *" (%SCHEDULE%) is not NCRONTAB'],
  [{ STORAGE: "nonsense" }, "STORAGE is not a storage connection string."],
])("a host with %o does not start", async (settings, message) => {
  await expect(start({}, settings)).rejects.toThrow(message);
});
