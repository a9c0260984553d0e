import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { JsonObject } from "../../shared/core/json.ts";
import { caller, LONG, refusal, searchCaller, simulatorForTest, storeCaller, vaultCaller } from "./support.ts";

describe("App Configuration", () => {
  test("a listing holds exactly what matches, in order, after any writes and deletes", async () => {
    const simulator = await simulatorForTest();
    const name = fc.string({ unit: fc.constantFrom("a", "B", "/", "*", ",", "\\", "é"), minLength: 1, maxLength: 3 });
    const step = fc.record({
      key: name,
      label: fc.constantFrom("", "x"),
      put: fc.boolean(),
      prefixes: fc.array(name, { minLength: 1, maxLength: 3 }),
    });
    let run = 0;
    const property = fc.asyncProperty(fc.array(step, { maxLength: 30, size: "max" }), async (steps) => {
      const base = `https://store${String(run++)}.azconfig.io/kv`;
      const held = new Set<string>();
      for (const { key, label, put, prefixes } of steps) {
        await simulator.request(
          put ? "PUT" : "DELETE",
          `${base}/${encodeURIComponent(key)}?api-version=1.0&label=${label}`,
          { body: {} },
        );
        held[put ? "add" : "delete"](`${key}\n${label}`);
        const filter = prefixes.map((prefix) => `${prefix.replace(/[*,\\]/g, "\\$&")}*`).join();
        const { body } = await simulator.request("GET", `${base}?api-version=1.0&key=${encodeURIComponent(filter)}`);
        const listed = (body as { items: { key: string; label: string | null }[] }).items.map(
          (item) => `${item.key}\n${item.label ?? ""}`,
        );
        expect(listed).toEqual([...held].filter((id) => prefixes.some((prefix) => id.startsWith(prefix))).sort());
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 30 });
  });

  test("a page's ETag holds until an item on it changes, and an identical write changes nothing", async () => {
    const call = storeCaller(await simulatorForTest());
    await call("PUT", "/kv/a", { value: "1" });
    const known = { "if-none-match": (await call("GET", "/kv?label=%00")).headers.etag ?? "" };
    await call("PUT", "/kv/a", { value: "1" });
    await call("PUT", "/kv/a?label=other", { value: "2" });
    expect((await call("GET", "/kv?label=%00", undefined, known)).status).toBe(304);
    await call("PUT", "/kv/a", { value: "2" });
    expect((await call("GET", "/kv?label=%00", undefined, known)).status).toBe(200);
  });

  test("a lagging replica shows a write only to a reader with its sync token", async () => {
    const simulator = await simulatorForTest({ replicaLagMs: LONG });
    const call = storeCaller(simulator);
    const { headers } = await call("PUT", "/kv/a", { value: "1" });
    await call("PUT", "/kv/a", { value: "2" });
    expect((await call("GET", "/kv/a")).status).toBe(404);
    expect((await call("GET", "/kv")).body.items).toEqual([]);
    expect(
      (await call("GET", "/kv/a", undefined, { "sync-token": headers["sync-token"]?.split(";")[0] ?? "" })).body.value,
    ).toBe("1");
    simulator.advance(LONG);
    expect((await call("GET", "/kv/a")).body.value).toBe("2");
  });

  test.each([
    ["PUT", "/kv/a%25b", {}, 400],
    ["PUT", "/kv/a", { value: 1 }, 400],
    ["PUT", "/kv/a", { value: "x".repeat(10_241) }, 400],
    ["PUT", "/kv/a?api-version=", {}, 400],
    ["PATCH", "/kv/a", {}, 405],
    ["GET", "/kv?key=a*b", undefined, 400],
    ["GET", "/kv?key=a,b,c,d,e,f", undefined, 400],
    ["GET", "/values", undefined, 404],
  ] as const)("refuses %s %s", async (method, path, body, status) => {
    expect((await storeCaller(await simulatorForTest())(method, path, body)).status).toBe(status);
  });
});

describe("Key Vault", () => {
  test("purge protection keeps a deleted name taken, and a recovery takes time", async () => {
    const simulator = await simulatorForTest({ purgeProtection: true });
    const call = vaultCaller(simulator);
    await call("PUT", "/secrets/db", { value: "x" });
    expect((await call("DELETE", "/secrets/db")).body.attributes).toMatchObject({ recoveryLevel: "Recoverable" });
    simulator.advance(LONG);
    expect(await call("DELETE", "/deletedsecrets/db")).toMatchObject(refusal(403, "Forbidden"));
    await call("POST", "/deletedsecrets/db/recover");
    expect((await call("PUT", "/secrets/db", { value: "y" })).body).toMatchObject({
      error: { innererror: { code: "ObjectIsBeingRecovered" } },
    });
  });

  test("a renewal that fails leaves the issued certificate in place", async () => {
    const simulator = await simulatorForTest({ operationMs: 0 });
    const call = vaultCaller(simulator);
    await call("POST", "/certificates/web/create", {
      policy: { issuer: { name: "Self" }, key_props: { kty: "EC" }, x509_props: { subject: "CN=a" } },
    });
    const { x5t } = (await call("GET", "/certificates/web")).body;
    simulator.fault({ kind: "failed-operation" });
    const { headers } = await call("POST", "/certificates/web/create", {});
    expect(await call("GET", headers.location ?? "")).toMatchObject({ status: 200, body: { status: "failed" } });
    expect((await call("GET", "/certificates/web")).body).toMatchObject({ x5t, attributes: { enabled: true } });
  });
});

describe("Search", () => {
  const id = { name: "id", type: "Edm.String", key: true };
  const title = { name: "title", type: "Edm.String", searchable: false };
  const prefer = { prefer: "return=representation" };
  const analyzers = [{ name: "mine", "@odata.type": "#Microsoft.Azure.Search.StopAnalyzer" }];
  const detail = (code: string) => ({
    status: 400,
    body: { error: { code: "OperationNotAllowed", details: [{ code }] } },
  });

  test.each([
    ["a new field", "", { fields: [id, title, { name: "n", type: "Edm.Int32" }] }, { status: 200 }],
    ["a hidden field", "", { fields: [id, { ...title, retrievable: false }] }, { status: 200 }],
    ["a searchable field", "", { fields: [id, { ...title, searchable: true }] }, detail("CannotChangeExistingField")],
    ["a removed field", "", { fields: [id] }, detail("CannotDeleteExistingField")],
    [
      "a suggester on an old field",
      "",
      { suggesters: [{ name: "s", sourceFields: ["title"] }] },
      detail("CannotChangeExistingField"),
    ],
    ["an analyzer", "", { analyzers }, refusal(400, "")],
    ["an analyzer, with downtime", "?allowIndexDowntime=true", { analyzers }, { status: 200 }],
    ["another name in the body", "", { name: "other" }, refusal(400, "")],
  ])("answers an index update with %s", async (_, query, change, answer) => {
    const call = searchCaller(await simulatorForTest());
    const index = { name: "items", fields: [id, title] };
    await call("PUT", "/indexes/items", index);
    expect(await call("PUT", `/indexes('items')${query}`, { ...index, ...change }, prefer)).toMatchObject(answer);
  });

  test("an unchanged index has no ETag, an update without Prefer no body, and secrets are withheld", async () => {
    const call = searchCaller(await simulatorForTest());
    const index = {
      name: "items",
      fields: [id],
      vectorSearch: { vectorizers: [{ name: "v", azureOpenAIParameters: { apiKey: "canary" } }] },
    };
    await call("PUT", "/indexes/items", index);
    expect((await call("PUT", "/indexes/items", index, prefer)).headers.etag).toBeUndefined();
    expect((await call("PUT", "/indexes/items", { ...index, fields: [id, title] })).status).toBe(204);
    expect(JSON.stringify(await call("GET", "/indexes"))).toContain('"apiKey":"<redacted>"');
    expect((await call("GET", "/aliases?api-version=2025-09-01")).status).toBe(400);
  });
});

describe("Synapse", () => {
  async function workspace() {
    const simulator = await simulatorForTest();
    const call = caller(simulator, "https://shop.dev.azuresynapse.net", "2020-12-01", "https://dev.azuresynapse.net");
    async function finish(...request: Parameters<typeof call>) {
      const location = (await call(...request)).headers.location ?? "";
      expect((await call("GET", location)).status).toBe(202);
      simulator.advance(LONG);
      return call("GET", location);
    }
    return { simulator, call, finish };
  }
  const failed = (code: string) => ({ status: 200, body: { status: "Failed", error: { code } } });

  test("broken references fail inside a poll's 200", async () => {
    const { call, finish } = await workspace();
    const caller = {
      properties: { activities: [{ pipeline: { type: "PipelineReference", referenceName: "inner" } }] },
    };
    expect(await finish("PUT", "/pipelines/outer", caller)).toMatchObject(failed("BadRequest"));
    await finish("PUT", "/pipelines/Inner", { properties: {} });
    await finish("PUT", "/pipelines/outer", caller);
    expect(await finish("DELETE", "/pipelines/inner")).toMatchObject(
      failed("DeleteDataFactoryResourceOrchestrationError"),
    );
    expect((await call("PUT", "/pipelines/inner", { properties: {} }, { "if-match": "stale" })).status).toBe(412);
    await finish("DELETE", "/pipelines/outer");
    await finish("DELETE", "/pipelines/inner");
    expect((await call("GET", "/pipelines")).body.value).toEqual([]);
  });

  test("a started trigger cannot change, and a secure string is not read back", async () => {
    const { finish } = await workspace();
    await finish("PUT", "/triggers/daily", { properties: {} });
    await finish("POST", "/triggers/daily/start");
    expect(await finish("PUT", "/triggers/daily", { properties: {} })).toMatchObject(
      failed("TriggerEnabledCannotUpdate"),
    );
    await finish("POST", "/triggers/daily/stop");
    expect(
      (await finish("PUT", "/triggers/daily", { properties: { runtimeState: "Started" } })).body.properties,
    ).toEqual({ runtimeState: "Stopped" });
    const { body } = await finish("PUT", "/linkedservices/db", {
      properties: { typeProperties: { password: { type: "SecureString", value: "x" } } },
    });
    expect(body.properties).toMatchObject({ typeProperties: { password: { value: "**********" } } });
  });

  test("a library takes three steps", async () => {
    const { call, finish } = await workspace();
    expect((await finish("PUT", "/libraries/a.jar")).body.properties).toMatchObject({
      provisioningStatus: "Incomplete",
    });
    expect((await call("PUT", "/libraries/a.jar?comp=appendblock", "bytes")).status).toBe(201);
    expect((await finish("POST", "/libraries/a.jar/flush")).body.properties).toMatchObject({
      provisioningStatus: "Succeeded",
    });
  });

  test("a private endpoint is provisioned and deleted slowly, and a role is granted once", async () => {
    const { simulator, call } = await workspace();
    const path = "/managedVirtualNetworks/default/managedPrivateEndpoints/blob";
    const states: unknown[] = [];
    for (const method of ["PUT", "DELETE"] as const) {
      await call(method, path, method === "PUT" ? { properties: {} } : undefined);
      for (const wait of [0, LONG]) {
        simulator.advance(wait);
        const { status, body } = await call("GET", path);
        states.push((body.properties as JsonObject | undefined)?.provisioningState ?? status);
      }
    }
    expect(states).toEqual(["Provisioning", "Succeeded", "Deleting", 404]);
    const grant = { roleId: "r", principalId: "p", scope: "workspaces/shop" };
    expect((await call("PUT", `/roleAssignments/${crypto.randomUUID()}`, grant)).body.roleDefinitionId).toBe("r");
    expect(await call("PUT", `/roleAssignments/${crypto.randomUUID()}`, grant)).toMatchObject(
      refusal(409, "RoleAssignmentAlreadyExists"),
    );
  });
});
