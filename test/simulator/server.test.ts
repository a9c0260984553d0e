import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Agent, request } from "undici";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { spawnSimulator } from "../../local/simulator/remote.ts";
import type { FaultRule } from "../../local/simulator/simulator.ts";
import { caller, LONG, refusal, searchCaller, simulatorForTest, storeCaller, vaultCaller } from "./support.ts";

const item = "https://shop.azconfig.io/kv/a?api-version=1.0";

describe("reaching the simulator", () => {
  test("its environment is all that an unchanged program needs", async () => {
    const simulator = await simulatorForTest();
    const program = `
      import { DefaultAzureCredential } from "@azure/identity";
      import { SecretClient } from "@azure/keyvault-secrets";
      await new SecretClient("https://shop.vault.azure.net", new DefaultAzureCredential()).setSecret("db", "x");`;
    const env = { ...simulator.environment, NODE_EXTRA_CA_CERTS: simulator.environment.TRIMTAB_CA_FILE };
    await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], { env });
    expect(simulator.log).toMatchObject([
      { method: "PUT", status: 401, audience: undefined },
      { method: "PUT", status: 200, audience: "https://vault.azure.net", path: "/secrets/db", body: { value: "x" } },
    ]);
    expect(simulator.counts).toEqual({ requests: 2, reads: 0, writes: 2, throttled: 0, tokens: 1 });
  }, 30_000);

  test("the identity endpoint demands its header", async () => {
    const { environment } = await simulatorForTest();
    expect((await fetch(`${environment.IDENTITY_ENDPOINT}?api-version=2019-08-01&resource=x`)).status).toBe(401);
  });

  test("a token for another service or cloud is refused, unless the check is off", async () => {
    const simulator = await simulatorForTest();
    const call = storeCaller(simulator, "shop.azconfig.azure.us");
    expect((await call("GET", "/kv")).status).toBe(401);
    simulator.configure({ checkAudience: false }, "*.azure.us");
    expect((await call("GET", "/kv")).status).toBe(200);
  });

  test("listenAs serves the same contents without the proxy, and links back to its own port", async () => {
    const simulator = await simulatorForTest();
    await simulator.request("PUT", "https://shop.vault.azure.net/secrets/db?api-version=7.4", { body: { value: "x" } });
    const address = await simulator.listenAs("shop.vault.azure.net");
    const dispatcher = new Agent({ connect: { ca: await readFile(simulator.environment.TRIMTAB_CA_FILE) } });
    const authorization = `Bearer ${(await simulator.credential.getToken("https://vault.azure.net/.default"))?.token ?? ""}`;
    const { body } = await request(`https://${address}/secrets?api-version=7.4`, {
      dispatcher,
      headers: { authorization },
    });
    expect(await body.json()).toMatchObject({ value: [{ id: `https://${address}/secrets/db` }] });
    expect(simulator.log).toMatchObject([{ host: "shop.vault.azure.net" }]);
  });

  test("other hosts are logged and refused until an API is mounted there", async () => {
    const simulator = await simulatorForTest();
    const call = caller(simulator, "https://api.shop.example", "", "anything");
    expect(await call("GET", "/things")).toMatchObject(refusal(421, "UnknownHost"));
    simulator.mount("*.shop.example", ({ body }) => ({ status: 201, body: { got: body ?? null } }));
    expect(await call("POST", "/things", [1])).toMatchObject({ status: 201, body: { got: [1] } });
    expect(simulator.log.map(({ status }) => status)).toEqual([421, 201]);
  });

  test("a process of its own is steered over HTTP, and leaves its contents to the next simulator", async () => {
    const directory = await mkdtemp(join(tmpdir(), "simulator-test-"));
    onTestFinished(() => rm(directory, { recursive: true }));
    const remote = await spawnSimulator({ directory });
    onTestFinished(() => remote.close());
    const fault = await remote.addFault({ kind: "status", status: 503, path: /^\/KV/i, count: 1 });
    const call = storeCaller(remote);
    for (const status of [503, 200]) expect((await call("PUT", "/kv/a", { value: "kept" })).status).toBe(status);
    expect(await remote.faultHits(fault)).toBe(1);
    expect(await remote.log(1)).toMatchObject([{ status: 200 }]);
    await expect(remote.configure({ latency: 1 } as never)).rejects.toThrow('no setting "latency"');
    await remote.close();
    expect((await (await simulatorForTest({ directory })).request("GET", item)).body).toMatchObject({ value: "kept" });
  }, 30_000);
});

describe("faults", () => {
  test("strike only their host, method, path, turn and time, and never a stranger", async () => {
    const simulator = await simulatorForTest();
    const call = storeCaller(simulator);
    simulator.fault({
      kind: "status",
      status: 500,
      host: "shop.azconfig.io",
      method: "PUT",
      path: "/kv/a:",
      skip: 1,
      count: 2,
    });
    const statuses = [
      (await storeCaller(simulator, "other.azconfig.io")("PUT", "/kv/a%3A1", {})).status,
      (await call("PUT", "/kv/b", {})).status,
    ];
    for (let i = 0; i < 4; i++) statuses.push((await call("PUT", "/kv/a%3A1", {})).status);
    expect(statuses).toEqual([200, 200, 200, 500, 500, 200]);
    simulator.fault({ kind: "role", durationMs: LONG });
    expect((await call("GET", "/kv")).status).toBe(403);
    expect((await simulator.request("PUT", item, { body: {} })).status).toBe(200);
    simulator.advance(LONG);
    expect((await call("GET", "/kv")).status).toBe(200);
  });

  const inner = (code: string) => ({ status: 403, body: { error: { innererror: { code } } } });
  test.each([
    [{ kind: "throttle", retryAfterMs: 250 }, storeCaller, { status: 429, headers: { "retry-after-ms": "250" } }],
    [{ kind: "full" }, storeCaller, { status: 429, body: { policy: "Storage" } }],
    [{ kind: "role" }, vaultCaller, inner("ForbiddenByRbac")],
    [{ kind: "firewall" }, vaultCaller, inner("ForbiddenByFirewall")],
    [
      { kind: "echo" },
      vaultCaller,
      { status: 400, body: { error: { message: 'The request is invalid: {"value":"canary"}' } } },
    ],
    [{ kind: "full" }, searchCaller, refusal(429, "")],
  ] satisfies [FaultRule, unknown, object][])(
    "%j is worded as the service words it",
    async (rule, callerOf, answer) => {
      const simulator = await simulatorForTest();
      simulator.fault(rule);
      expect(await callerOf(simulator)("PUT", "/anything", { value: "canary" })).toMatchObject(answer);
    },
  );

  test.each([
    [{ kind: "reset" }, 404],
    [{ kind: "reset", when: "after" }, 200],
    [{ kind: "unreachable" }, 404],
  ] satisfies [FaultRule, number][])("%j gives no answer, and a later read gives %i", async (rule, status) => {
    const simulator = await simulatorForTest();
    simulator.fault(rule);
    await expect(storeCaller(simulator)("PUT", "/kv/a", {})).rejects.toThrow();
    expect((await simulator.request("GET", item)).status).toBe(status);
  });

  test("a hung write lands when the fault is removed", async () => {
    const simulator = await simulatorForTest();
    const fault = simulator.fault({ kind: "hang" });
    const answer = storeCaller(simulator)("PUT", "/kv/a", {});
    await vi.waitUntil(() => fault.hits === 1, { timeout: 20_000 });
    expect((await simulator.request("GET", item)).status).toBe(404);
    fault.remove();
    expect((await answer).status).toBe(200);
  });

  test("a hook lets a stranger win a race", async () => {
    const simulator = await simulatorForTest();
    const after = vi.fn();
    simulator.fault({
      kind: "hook",
      before: () => simulator.request("PUT", item, { body: { value: "theirs" } }),
      after,
    });
    expect((await storeCaller(simulator)("PUT", "/kv/a", {}, { "if-none-match": "*" })).status).toBe(412);
    expect(after).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ method: "PUT" }), { status: 412 });
  });

  test("a misspelt fault is refused, and a hook that throws gives a logged 500", async () => {
    const simulator = await simulatorForTest();
    expect(() => simulator.fault({ kind: "hung" } as never)).toThrow('no fault "hung"');
    simulator.fault({ kind: "hook", before: () => Promise.reject(new Error("slip")) });
    expect(await storeCaller(simulator)("GET", "/kv")).toMatchObject(refusal(500, "SimulatorError"));
    expect(simulator.log).toMatchObject([{ status: 500 }]);
  });

  test("limits refuse what exceeds the published rate until its window ends", async () => {
    const simulator = await simulatorForTest({ limits: true });
    const call = searchCaller(simulator);
    for (let i = 0; i < 12; i++) expect((await call("DELETE", "/indexes('none')")).status).toBe(404);
    expect((await call("DELETE", "/indexes('none')")).status).toBe(429);
    simulator.advance(60_000);
    expect((await call("DELETE", "/indexes('none')")).status).toBe(404);
    expect(simulator.counts.throttled).toBe(1);
  });
});
