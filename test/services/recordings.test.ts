// The drivers on answers that Azure really gave.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  ABSENT,
  failureOf,
  KEY_VALUE,
  search,
  served,
  synapse,
  twins,
  vault,
  type Received,
  type Reply,
} from "./support.ts";

const FOLDER = join(import.meta.dirname, "../../../shared/recordings");
const missing = !existsSync(FOLDER);
if (missing) console.warn("Skipped: the drivers' tests on recorded traffic, because there are no recordings here.");

const route = (method: string, url: string) =>
  `${method} ${decodeURIComponent(new URL(url, "https://host").pathname).replace(/\/$/, "").toLowerCase()}`;

/** Answers each request with the next recorded exchange of that verb and path. One that was never recorded fails. */
async function replay(file: string, unrecorded?: (request: Received, exchanges: any[]) => Reply | undefined) {
  const recorded = JSON.parse(readFileSync(join(FOLDER, `${file}.json`), "utf8")).exchanges;
  const exchanges: any[] = recorded.filter(({ response }: any) => response.status !== 401);
  const origin = /^https:\/\/[^/]+/.exec(exchanges[0].request.url)![0];
  let next = 0;
  const server = await served((request) => {
    const wanted = route(request.method, request.url);
    const at = exchanges.findIndex((one, i) => i >= next && route(one.request.method, one.request.url) === wanted);
    if (at === -1) return unrecorded?.(request, exchanges) ?? { status: 418, text: `${wanted} was not recorded` };
    next = at + 1;
    const { status, headers, body } = exchanges[at].response;
    const location = headers.location?.replace(origin, `http://${request.headers.host}`);
    return { status, headers: { ...headers, ...(location && { location }) }, body };
  });
  const find = (method: string, status?: number) =>
    exchanges.find(
      ({ request, response }) => request.method === method && (status ?? response.status) === response.status,
    );
  return { ...server, exchanges, find, last: () => server.received.at(-1)! };
}

describe.skipIf(missing)("recorded App Configuration", () => {
  test("writes on the condition that the vendor's client sent, carries the sync token, and takes a bare 412 as stale", async () => {
    const { at, exchanges, last } = await replay("app-configuration/conditional-write");
    const key = at(KEY_VALUE, "etags702");
    const created = await key.write({ value: "some value" });
    const live = await key.read();
    expect(created.live).toEqual(live);
    expect(last().headers["sync-token"]).toBe("zAJw6V16=NDoxOSMyNTQ2OTA5MA==");
    await key.write({ value: "some new value!" }, live, ["value"]);
    expect(last().headers["if-match"]).toBe(exchanges[2].request.headers["if-match"]);
    expect(await failureOf(key.write({ value: "x" }, live, ["value"]))).toMatchObject({ kind: "stale" });
    expect(last().headers["sync-token"]).toBe("zAJw6V16=NDoxOSMyNTQ2OTA5MQ==");
  });

  test("a create over an existing key is stale, and deleting a missing one is success", async () => {
    const { at, last } = await replay("app-configuration/labels-create-only");
    const key = at(KEY_VALUE, "PYTHON_UNIT_test_key_a6af8952-54a6-11e9-b600-2816a84d0309");
    expect(await key.remove(ABSENT)).toEqual({ kind: "done" });
    await key.write({ value: "test value" });
    expect(await failureOf(key.write({ value: "test value" }))).toMatchObject({ kind: "stale" });
    expect(last().headers["if-none-match"]).toBe("*");
  });

  test("a locked key is reported as locked", async () => {
    const { at } = await replay("app-configuration/locked-key");
    const key = at(KEY_VALUE, "readOnlyTests952", { label: "some label" });
    const { live } = await key.write({ value: "world" });
    for (const attempt of [() => key.write({ value: "x" }, live, ["value"]), () => key.remove(live)]) {
      const details = { code: "key-locked", next: expect.stringContaining("Unlock") };
      expect(await failureOf(attempt())).toMatchObject({ kind: "refused", details });
    }
  });

  test("a listing is followed through relative links to its empty last page", async () => {
    const { at, received } = await replay("app-configuration/paged-list");
    const keys = ["0", "189", "99", "nobody's"].map((label) =>
      at(KEY_VALUE, "listMultiplePagesOfResults591", { label }),
    );
    const found = await keys[0]!.type.driver.readMany!(keys.map(({ call }) => call));
    const values = keys.map(({ address }) => (found.get(address.identity) as any).body?.value ?? "absent");
    expect(values).toEqual(["the value for 0", "the value for 189", "the value for 99", "absent"]);
    expect(received).toHaveLength(3);
  });
});

describe.skipIf(missing)("recorded Key Vault", () => {
  test("a secret's write answer is its read; a tag is patched; a purge waits for the deletion", async () => {
    const { at, lines } = await replay("key-vault/secret-lifecycle", () => ({
      status: 404,
      body: { error: { code: "SecretNotFound" } },
    }));
    const secret = at(vault("secrets"), "secrettrace212");
    const { live } = await secret.write({ value: "someValue" });
    expect(await secret.read()).toEqual(live);
    expect(live.version).toBe("dafcff74b5324c208ef5e7ce6ecd8e50");
    await secret.write({ value: "someValue", tags: { a: "b" } }, live, ["tags.a"]);
    expect(await secret.follow(secret.remove(live, true))).toEqual({ kind: "done" });
    expect(
      lines()
        .slice(2)
        .map((line) => line.replace(/\?.*/, "")),
    ).toEqual([
      `PATCH /secrets/secrettrace212/${live.version}`,
      "DELETE /secrets/secrettrace212",
      ...Array(lines().length - 6).fill("GET /deletedsecrets/secrettrace212"),
      "DELETE /deletedsecrets/secrettrace212",
      "GET /deletedsecrets/secrettrace212",
    ]);
  });

  test("delete and recover are each followed until a read can see them", async () => {
    const { at } = await replay("key-vault/secret-recover");
    const secret = at(vault("secrets"), "backupRestoreSecretName-canrecoveradeletedsecret-");
    const deleting = await secret.remove((await secret.write({ value: "RSA" })).live);
    expect((await secret.type.driver.poll(secret.call, deleting.operation)).kind).toBe("pending");
    expect(await secret.follow(deleting)).toEqual({ kind: "done" });
    const recovering: any = await secret.type.driver.perform(secret.call, "recover");
    expect((await secret.type.driver.poll(secret.call, recovering.operation)).kind).toBe("pending");
    expect(await secret.follow(recovering)).toEqual({ kind: "prepared" });
  });

  test("a name that is being deleted is busy, and then one to read again", async () => {
    const { at, exchanges } = await replay("key-vault/secret-name-reuse", () => ({ body: {} }));
    const secret = at(vault("secrets"), "secret1");
    await secret.write({ value: "ABC123" });
    const kinds = [];
    while (kinds.length < exchanges.filter(({ response }) => response.status === 409).length) {
      kinds.push((await failureOf(secret.write({ value: "ABC123" }))).kind);
    }
    expect([...new Set(kinds)]).toEqual(["busy", "stale"]);
  });

  test("a disabled secret is present with an unreadable value, and is no missing role", async () => {
    const { at } = await replay("key-vault/secret-disabled", (_, [{ response }]) => ({
      body: { value: [{ id: response.body.id, attributes: response.body.attributes }] },
    }));
    const secret = at(vault("secrets"), "CRUDSecretName-cantgetadisabledsecret-");
    const written = await secret.write({ value: "SECRET_VALUE", attributes: { enabled: false } });
    expect(written.live).toBeUndefined();
    expect(await secret.read()).toMatchObject({ state: "present", version: written.version, unreadable: [["value"]] });
  });

  test("a key is created by POST and read in the shape in which it is written", async () => {
    const { at, exchanges } = await replay("key-vault/key-lifecycle", (_, [{ response }]) => ({ body: response.body }));
    const key = at(vault("keys"), "CRUDKeyName-canupdateadisabledkey-");
    const { version } = await key.write(exchanges[0].request.body);
    const live = await key.read();
    expect(live).toMatchObject({ version, body: { kty: "RSA", key_size: 2048, public_exponent: 65537 } });
    expect(live.body.key_ops).toContain("wrapKey");
    expect(await key.write({ attributes: { exp: 1546300800 } }, live, ["attributes.exp"])).toEqual({
      kind: "done",
      version,
    });
    expect(await key.follow(key.remove(live))).toEqual({ kind: "done" });
  });

  test("the action that the vault adds to a rotation policy is not a difference", async () => {
    const { at, find } = await replay("key-vault/key-rotation-policy", (_, all) => ({ body: all[1].response.body }));
    const policy = at(vault("keys/rotationpolicy"), "keyrotationpolicy-375");
    const sent = find("PUT").request.body;
    await policy.write(sent);
    expect((await policy.read()).body.lifetimeActions).toEqual(sent.lifetimeActions);
  });

  test("a certificate is pending through polls that answer 200, until its status says completed", async () => {
    const { at, find } = await replay("key-vault/certificate-issued", () => ({ body: { status: "completed" } }));
    const certificate = at(vault("certificates"), "CRUDCertificateName-candisableacertificate-");
    const started = await certificate.write(find("POST").request.body);
    expect(started).toMatchObject({ kind: "pending", retryAfterMs: 10_000 });
    expect((await certificate.type.driver.poll(certificate.call, started.operation)).kind).toBe("pending");
    expect(await certificate.follow(started)).toEqual({ kind: "done" });
    const live = await certificate.read();
    expect([live.version, live.busy, live.failed]).toEqual([
      expect.stringMatching(/^bfbd4663[0-9a-f]{24}$/),
      undefined,
      undefined,
    ]);
  });

  test("a certificate that reads as 200 is busy while it is issued, and failed once that is called off", async () => {
    const { at, find } = await replay("key-vault/certificate-cancelled");
    const certificate = at(vault("certificates"), "crudcertoperation-8836");
    await certificate.write(find("POST").request.body);
    expect((await certificate.read()).busy).toBeDefined();
    expect((await certificate.read()).failed).toMatch(/removed before it was issued/);
  });
});

describe.skipIf(missing)("recorded Search", () => {
  test("an index's 201 with a Location is finished, and its defaults call for no rebuild", async () => {
    const { at, find } = await replay("search/index-lifecycle");
    const index = at(search("indexes"), "hotel-live-test4");
    const body = find("PUT").request.body;
    const { kind, version } = await index.write(body);
    const live = await index.read();
    expect([kind, live.version]).toEqual(["done", version]);
    expect(index.type.cost(index.address, body, live, [])).toEqual({});
    expect(await index.remove(live)).toEqual({ kind: "done" });
  });

  test("a data source's withheld connection string is never sent back", async () => {
    const { at, last, catalogue, url } = await replay("search/datasource-update");
    const source = at(search("datasources"), "sample-datasource");
    const [found] = await catalogue.discover({ endpoint: url, types: [search("datasources")] }, source.call.session);
    expect(found!.secretPaths).toEqual([["credentials", "connectionString"]]);
    const { version } = await source.write(found!.body, { state: "present", body: {}, version: '"1"' }, [
      "description",
    ]);
    expect(last().body.credentials).toEqual({ connectionString: "<unchanged>" });
    expect((await source.read()).version).toBe(version);
  });

  test("the ETag is the body's strong one, and a 412 with an empty code is stale", async () => {
    const { at, exchanges, last } = await replay("search/synonym-map-stale-etag");
    const map = at(search("synonymmaps"), "test-syn-map");
    const live = { state: "present", body: {}, version: exchanges[0].response.body["@odata.etag"] } as const;
    expect((await map.write({ synonyms: "a => b" }, live)).version).toBe('"0x8D93C1C895D9974"');
    expect(await failureOf(map.write({ synonyms: "a => c" }, live))).toMatchObject({ kind: "stale" });
    expect(last().headers["if-match"]).toBe(exchanges[2].request.headers["if-match"]);
  });
});

describe.skipIf(missing)("recorded Synapse", () => {
  test("a data flow's operation is followed to an answer that has no status", async () => {
    const { at, exchanges } = await replay("synapse/dataflow-create");
    const flow = at(synapse("dataflows"), "testdataflow");
    const started = await flow.write(exchanges[0].request.body);
    expect(started).toMatchObject({ kind: "pending", retryAfterMs: 10_000 });
    expect(await flow.follow(started)).toEqual({ kind: "done", version: exchanges.at(-1).response.body.etag });
  });

  test("a linked service states no wait, ends its delete with an empty 200, and is then absent", async () => {
    const { at, exchanges } = await replay("synapse/linked-service-lifecycle");
    const service = at(synapse("linkedservices"), "linkedservice");
    const started = await service.write(exchanges[0].request.body);
    expect(started).not.toHaveProperty("retryAfterMs");
    const { version } = await service.follow(started);
    const live = await service.read();
    expect(live.version).toBe(version);
    expect((await service.follow(service.remove(live))).kind).toBe("done");
    expect(await service.read()).toEqual(ABSENT);
  });
});

describe.skipIf(missing)("recorded Digital Twins", () => {
  test("a twin is updated by a guarded JSON Patch", async () => {
    const { at, find, last } = await replay("digital-twins/twin-conditional-patch");
    const twin = at(twins("digitaltwins"), "digitalTwin-e64e1c83");
    const { request, response } = find("PUT");
    const live = { state: "present", body: response.body, version: (await twin.write(request.body)).version } as const;
    const update = () => twin.write({ ...request.body, AverageTemperature: 42 }, live, ["AverageTemperature"]);
    expect(await failureOf(update())).toMatchObject({ kind: "stale" });
    expect((await update()).kind).toBe("done");
    const recorded = find("PATCH", 204).request;
    expect([last().body, last().headers["if-match"]]).toEqual([recorded.body, recorded.headers["if-match"]]);
    expect(last().headers["content-type"]).toBe("application/json-patch+json");
  });

  test("models are posted in a list, name what they use, and cannot be deleted while used", async () => {
    const { at, find, last } = await replay("digital-twins/model-dependencies");
    const [part, whole] = find("POST").request.body;
    const [component, model] = [part, whole].map((body) => at(twins("models"), body["@id"]));
    expect(model!.type.references(model!.address, whole)).toEqual([component!.address.identity]);
    expect(await model!.remove(ABSENT)).toEqual({ kind: "done" });
    await component!.write(part);
    expect(last().body).toEqual([part]);
    const details = { code: "ModelReferencesNotDeleted" };
    expect(await failureOf(component!.remove(ABSENT))).toMatchObject({ kind: "refused", details });
  });
});
