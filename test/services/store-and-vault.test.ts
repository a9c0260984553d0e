// What a store or vault holds after an apply is what the plan said.
import { describe, expect, test } from "vitest";
import { selfSignedPem } from "../../local/simulator/services/key-vault/x509.ts";
import type { Deployment } from "../support/deployment.ts";
import { actionsOf, expectEmpty, succeeded, useDeployment, writesTo } from "./end-to-end.ts";
import { KEY_VALUE, vault } from "./support.ts";

let trimtab: Deployment;
useDeployment((started) => (trimtab = started));

const [IN_2040, IN_2041] = [2_208_988_800, 2_240_611_200];

/** One object in a vault of its own, and a stranger who can change it too. */
function scene(stack: string, kind: string) {
  const host = `${stack}.vault.azure.net`;
  const of = (body: object) => ({ stack, resources: { it: { type: vault(kind), parent_id: host, name: "it", body } } });
  const stranger = async (method: string, below = "", body?: unknown): Promise<any> => {
    const url = `https://${host}/${kind}/it${below}?api-version=7.4`;
    const answer = await trimtab.simulator.request(method, url, { body });
    expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
    return answer.body;
  };
  return {
    host,
    of,
    stranger,
    apply: (body: object) => writesTo(trimtab, host, async () => succeeded(await trimtab.apply(of(body)))),
    change: async (body: object) => (await trimtab.plan(of(body))).changes[0]!,
    drifted: async () => (await trimtab.drift(stack)).resources.flatMap(({ diff }) => diff.map(({ path }) => path)),
  };
}

describe.concurrent("a member that is no longer declared", () => {
  test("a key's operations go back to the default, and its curve stays without a write", async () => {
    const { apply, change, stranger } = scene("operations", "keys");
    await apply({ kty: "EC", crv: "P-384", key_ops: ["verify"] });
    expect((await change({ kty: "EC", crv: "P-384" })).reason).toMatch(/default \(sign, verify\)/);
    expect(await apply({ kty: "EC", crv: "P-384" })).toEqual(["PATCH /keys/it/{version}"]);
    expect(await change({ kty: "EC" })).toMatchObject({ action: "record", diff: [] });
    expect(await apply({ kty: "EC" })).toEqual([]);
    expect((await stranger("GET")).key).toMatchObject({ crv: "P-384", key_ops: ["sign", "verify"] });
  });

  test("a key's release policy goes with a new version", async () => {
    const { apply, stranger } = scene("release", "keys");
    await apply({ kty: "EC-HSM", release_policy: { data: "e30" }, attributes: { exportable: true } });
    expect(await apply({ kty: "EC-HSM" })).toEqual(["POST /keys/it/create"]);
    const { release_policy, attributes } = await stranger("GET");
    expect([release_policy, attributes.exportable]).toEqual([undefined, false]);
  });

  test("a disabled secret loses its expiry, and a value stays", async () => {
    const { apply, stranger } = scene("undated", "secrets");
    await apply({ value: "a value", attributes: { enabled: false, exp: "2040-01-01" } });
    expect(await apply({ value: "a value", attributes: { enabled: false } })).toEqual(["PUT /secrets/it"]);
    expect(await apply({ attributes: { enabled: false } })).toEqual([]);
    const { attributes } = await stranger("PATCH", "/", {});
    expect([attributes.enabled, attributes.exp]).toEqual([false, undefined]);
  });

  test("a certificate's lifetime actions go back to the default", async () => {
    const { apply, stranger } = scene("lifetime", "certificates");
    const policy = { issuer: { name: "Self" }, key_props: { kty: "EC" }, x509_props: { subject: "CN=shop" } };
    const lifetime_actions = [{ trigger: { days_before_expiry: 9 }, action: { action_type: "EmailContacts" } }];
    await apply({ policy: { ...policy, lifetime_actions } });
    expect(await apply({ policy })).toEqual(["PATCH /certificates/it/policy"]);
    expect((await stranger("GET")).policy.lifetime_actions).toEqual([
      { trigger: { lifetime_percentage: 80 }, action: { action_type: "AutoRenew" } },
    ]);
  });
});

describe.concurrent("a new version", () => {
  test.for([
    { kind: "secrets", first: { value: "first value" }, second: { value: "second value" } },
    { kind: "keys", first: { kty: "EC", crv: "P-256" }, second: { kty: "EC", crv: "P-384" } },
  ])("of $kind that someone disabled and dated stays so, and the plan says it", async ({ kind, first, second }) => {
    const { apply, change, stranger } = scene(`halted-${kind}`, kind);
    const attributes = { enabled: false, exp: IN_2040 };
    await apply(first);
    await stranger("PATCH", "/", { attributes });
    expect((await change(second)).reason).toMatch(/stays disabled; it keeps the expiry 2040-01-01/);
    await apply(second);
    expect((await stranger("GET", "/versions")).value).toMatchObject([{ attributes }, { attributes }]);
  });

  test("of a certificate is imported as PEM, and stays disabled", async () => {
    const { apply, stranger } = scene("pem", "certificates");
    await apply({ value: await selfSignedPem("CN=one") });
    await stranger("PATCH", "/", { attributes: { enabled: false } });
    await apply({ value: btoa(await selfSignedPem("CN=two")) });
    expect(await stranger("GET")).toMatchObject({
      attributes: { enabled: false },
      policy: { secret_props: { contentType: "application/x-pem-file" }, x509_props: { subject: "CN=two" } },
    });
  });

  test.for([{ expiryTime: "P1Y" }, {}])("that rotation makes under %j keeps its own expiry", async (attributes) => {
    const { of, apply, stranger, drifted } = scene(`rotated-${Object.keys(attributes).length}`, "keys");
    const key = (exp: number, team: string) => ({ kty: "EC", attributes: { exp }, tags: { team } });
    const expiry = async () => (await stranger("GET")).attributes.exp;
    await apply(key(IN_2040, "a"));
    const lifetimeActions = [{ trigger: { timeAfterCreate: "P2M" }, action: { type: "Rotate" } }];
    await stranger("PUT", "/rotationpolicy", { lifetimeActions, attributes });
    const rotated = (await stranger("POST", "/rotate")).attributes.exp;
    expect(await drifted()).toEqual([]);
    await apply(key(IN_2040, "b"));
    expect(await expiry()).toBe(rotated);
    expectEmpty(await trimtab.plan(of(key(IN_2040, "b"))));

    await apply(key(IN_2041, "b"));
    expect(await expiry()).toBe(IN_2041);
    await stranger("PATCH", "/", { attributes: { exp: IN_2040 } });
    expect(await drifted()).toEqual(["attributes.exp"]);
  });
});

test("a key without a label is updated and deleted without one", async () => {
  const parent_id = "unlabelled.azconfig.io";
  const of = (value: string) => ({
    stack: "unlabelled",
    resources: { it: { type: KEY_VALUE, parent_id, name: "it", body: { value } } },
  });
  const request = (method: string, query = "", headers = {}) =>
    trimtab.simulator.request(method, `https://${parent_id}/kv/it?api-version=1.0${query}`, { headers });
  succeeded(await trimtab.apply(of("one")));
  expect(actionsOf(await trimtab.plan(of("two")))).toEqual({ it: "update" });
  succeeded(await trimtab.apply(of("two")));
  const { etag } = (await request("GET")).headers;
  expect((await request("DELETE", "&label=%00", { "if-match": etag })).status).toBe(412);
  succeeded(await trimtab.destroy("unlabelled"));
  expect((await request("GET")).status).toBe(404);
});

test("a vault behind a gateway that answers 404 is unknown", async () => {
  const { host, of, apply } = scene("gateway", "secrets");
  await apply({ value: "a value" });
  trimtab.simulator.fault({ kind: "status", status: 404, host });
  expect(actionsOf(await trimtab.plan(of({ value: "a value" })))).toEqual({ it: "unknown" });
});
