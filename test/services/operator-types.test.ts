import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startSimulator } from "../../local/simulator/simulator.ts";
import {
  ABSENT,
  catalogueFor,
  failureOf,
  folderOf,
  reaching,
  resource,
  served,
  type Received,
  type Reply,
} from "./support.ts";

const THING = { name: "Acme/things", auth: { kind: "none" }, path: "/things/{name}" };
const manual = readFileSync(join(import.meta.dirname, "../../docs/custom-types.md"), "utf8");
const examples = [...manual.matchAll(/^```(?:yaml|ts)\n(.*?)^```/gms)].map(([, code]) => code!);

async function thing(definition: object, handler: (request: Received) => Reply, files = {}) {
  const typesFolder = await folderOf({ "thing.json": { ...THING, ...definition }, ...files });
  const server = await served(handler, { typesFolder });
  return { ...server, typesFolder, it: server.at("acme/THINGS", "n") };
}

describe("the manual's examples", () => {
  const environment = { ACME_KEY: "key-1\n", ACME_TOKEN: "token-1" };

  test("a plain type signs in with its key, which no user header replaces", async () => {
    const typesFolder = await folderOf({ "widgets.yaml": examples[0]!, "package.json": {}, ".hidden.yaml": "[" });
    const { at, lines, received } = await served(() => ({ body: { size: 1 } }), { typesFolder, environment });
    const widget = at("Acme.Widgets/widgets", "a b", { headers: { "X-Api-Key": "mine" } });
    await widget.write({ size: 1 });
    await widget.remove(await widget.read());
    expect(lines()).toEqual(["PUT", "GET", "DELETE"].map((method) => `${method} /v1/widgets/a%20b`));
    expect([received[0]!.headers["x-api-key"], received[0]!.headers.authorization]).toEqual(["key-1", undefined]);
  });

  test("an id that the service assigns is found again by name", async () => {
    const typesFolder = await folderOf({ "teams.yml": examples[1]! });
    let team: object | undefined;
    const { at, lines, received } = await served(
      ({ method, body }) => {
        if (method === "POST") return { status: 201, body: { teams: [(team = { ...body, id: 77 })] } };
        if (method === "DELETE") return { status: 400, body: { errors: [{ code: 2020, message: "Try later" }] } };
        return team ? { body: team } : { status: 400, body: { errors: [{ code: 1004 }] } };
      },
      { typesFolder, environment },
    );
    const blue = at("Acme.Widgets/teams", "blue");
    expect(await blue.read()).toEqual(ABSENT);
    expect(await blue.write({})).toMatchObject({ kind: "done", remoteId: "77" });
    const live = await blue.read();
    expect(live).toMatchObject({ remoteId: "77", body: { name: "blue" } });
    await blue.write({}, live);
    expect(await failureOf(blue.remove(live))).toMatchObject({
      kind: "busy",
      message: expect.stringContaining("2020: Try later"),
    });
    const byName = "GET /v1/teams/by-name/blue";
    expect(lines()).toEqual([byName, "POST /v1/teams", byName, "PUT /v1/teams/77", "DELETE /v1/teams/77"]);
    expect(received[0]!.headers.authorization).toBe("Bearer token-1");
  });

  test("a list is read page by page, and a resource is busy by its status", async () => {
    const typesFolder = await folderOf({ "clusters.yaml": examples[2]! });
    const answers: Record<string, object> = {
      "/v1/clusters": { data: [{ title: "a" }], next: "2" },
      "/v1/clusters?from=2": { data: [{ title: "b" }] },
      "/v1/clusters/b": { state: "creating" },
    };
    const { at } = await served(({ url }) => ({ body: answers[url] }), { typesFolder, environment });
    expect(await at("Acme.Widgets/clusters", "b").read()).toHaveProperty("busy");
    const { type, call } = at("Acme.Widgets/clusters", "*");
    expect(await type.driver.list!(call)).toMatchObject([{ name: "a" }, { name: "b" }]);
  });
});

describe("a driver that answers prepared", () => {
  test("replaces one method and leans on the rest", async () => {
    const driver = `export default ({ rest, send }: any) => ({
      async remove(call: any, request: any) {
        if (!request.live.body.on) return rest.remove(call, request);
        await send(call, { step: "update", method: "POST", path: "/v1/widgets/{name}/off" });
        return { kind: "prepared" };
      },
    });`;
    const environment = { ACME_KEY: "key-1" };
    const typesFolder = await folderOf({ "w.yaml": `${examples[0]}driver: ./widgets.ts`, "widgets.ts": driver });
    const { at, lines } = await served(() => ({ body: {} }), { typesFolder, environment });
    const widget = at("Acme.Widgets/widgets", "w");
    expect(await widget.remove({ state: "present", body: { on: true } })).toEqual({ kind: "prepared" });
    expect(await widget.remove({ state: "present", body: { on: false } })).toEqual({ kind: "done" });
    expect(lines()).toEqual(["POST /v1/widgets/w/off", "DELETE /v1/widgets/w"]);
  });
});

describe("definitions", () => {
  test("an operation is followed to its failure, inside a 200", async () => {
    const statuses = ["Running", "Failed"];
    const { it } = await thing({ polling: { style: "operation" } }, ({ method }) =>
      method === "PUT"
        ? { status: 201, headers: { "operation-location": "/operations/1" } }
        : { body: { status: statuses.shift(), error: { code: "Quota", message: "No room." } } },
    );
    expect(await failureOf(it.follow(it.write({})))).toMatchObject({
      kind: "refused",
      message: expect.stringContaining("Quota: No room."),
    });
    expect(statuses).toEqual([]);
  });

  test("a watched resource is busy, failed, gone or ready by its status", async () => {
    let state = "";
    const polling = { style: "resource", status: "state", running: ["Making"], failed: ["Broken"], gone: ["Deleted"] };
    const { it } = await thing({ polling }, () => ({ body: { state } }));
    const seen = [];
    for (state of ["MAKING", "broken", "Deleted", "Ready"]) {
      const live = await it.read();
      seen.push([live.state, "busy" in live, "failed" in live]);
    }
    expect(seen).toEqual([
      ["present", true, false],
      ["present", false, true],
      ["absent", false, false],
      ["present", false, false],
    ]);
  });

  test("conditions, an idempotency token, a merge patch and a no-op refusal", async () => {
    const definition = {
      conditional: ["create", "update"],
      idempotency_header: "Idempotency-Key",
      update: { method: "PATCH", send: "merge_patch" },
      errors: { classes: [{ message: "^Nothing to do", kind: "unchanged" }] },
    };
    const { it, received } = await thing(definition, ({ method }) =>
      method === "PATCH"
        ? { status: 400, text: "Nothing to do." }
        : { headers: { etag: '"7"' }, body: { a: { b: 1, c: 2 } } },
    );
    await it.write({ a: { b: 1, c: 2 } });
    expect(await it.write({ a: { b: 1 } }, await it.read(), ["a.c"])).toEqual({ kind: "done" });
    expect(received[0]!.headers).toMatchObject({ "if-none-match": "*", "idempotency-key": "t-1" });
    expect(received[2]).toMatchObject({ headers: { "if-match": '"7"' }, body: { a: { b: 1, c: null } } });
  });

  test("a name is found through a paged list; two of that name, or an id that climbs, are refused", async () => {
    const list = { path: "/things", items: "data", next_token: { field: "next", parameter: "from" } };
    let second = [{ name: "n", id: "2" }];
    const { it, lines } = await thing({ path: "/things/{id}", id_field: "id", list, create: false }, ({ url }) => {
      if (url === "/things") return { body: { data: [{ name: "m", id: "1" }], next: "a&b" } };
      return { body: url.includes("from=") ? { data: second } : second[0] };
    });
    expect((await it.read()).remoteId).toBe("2");
    expect(lines()).toEqual(["GET /things", "GET /things?from=a%26b", "GET /things/2"]);
    second = [...second, ...second];
    expect((await failureOf(it.read())).message).toMatch(/has 2 resources named n/);
    second = [{ name: "n", id: ".." }];
    expect((await failureOf(it.read())).kind).toBe("refused");
  });

  test("a quote in a name stays inside its OData literal", async () => {
    const { at, lines } = await thing({ path: "/things('{name}')" }, () => ({ status: 404 }));
    await at("Acme/things", "a') or ('1").read();
    expect(lines()).toEqual(["GET /things('a'')%20or%20(''1')"]);
  });

  test("a token file is read afresh, and a missing one is named", async () => {
    const { it, typesFolder, received } = await thing({ auth: { kind: "bearer", file: "token" } }, () => ({
      status: 404,
    }));
    expect((await failureOf(it.read())).message).toContain(join(typesFolder, "token"));
    for (const token of ["one", "two"]) {
      await writeFile(join(typesFolder, "token"), token);
      await it.read();
    }
    expect(received.map(({ headers }) => headers.authorization)).toEqual(["Bearer one", "Bearer two"]);
  });

  test("a type trusts its own authority, and can extend a built-in one to further hosts", async () => {
    const simulator = await startSimulator();
    simulator.mount("vault.corp.example", () => ({ status: 200, body: { value: "v" } }));
    const definition = {
      extends: "Microsoft.KeyVault/vaults/secrets",
      hosts: [{ host: "*.corp.example", audience: "api://corp" }],
      ca: { file: simulator.environment.TRIMTAB_CA_FILE },
    };
    const typesFolder = await folderOf({ "vault.json": [definition] });
    const catalogue = await catalogueFor({ ...reaching(simulator), caFile: undefined, typesFolder });
    expect((await resource(catalogue, definition.extends, "vault.corp.example", "s").read()).body).toEqual({
      value: "v",
    });
    await simulator.close();
  });

  test.each([
    ["name: [", /line|:\d/],
    [{ ...THING, pth: "/x" }, /"pth"/],
    [{ ...THING, auth: undefined }, /auth: is required/],
    [{ ...THING, create: { method: "POTS" } }, /create\.method: /],
    [{ ...THING, auth: { kind: "bearer" } }, /auth: needs either env or file/],
    [{ ...THING, hosts: ["*"] }, /hosts\[0\]/],
    [{ ...THING, path: "/things/{nmae}" }, /\{nmae\} is not known/],
    [{ ...THING, path: "/things/{id}", id_field: "id" }, /needs find or list/],
    [{ ...THING, names: { pattern: "(" } }, /names\.pattern: /],
    [{ ...THING, references: [{ field: "a", type: "No/such" }] }, /No\/such is not a known type/],
    [{ extends: "No/such" }, /not a built-in type/],
    [[THING, THING], /also defined/],
    [{ ...THING, driver: "missing.ts" }, /cannot load .*missing\.ts/],
    [{ ...THING, driver: "empty.ts" }, /default export/],
    [{ ...THING, driver: "throws.ts" }, /failed to start: no key/],
  ])("%j is an error that names the file", async (content, expected) => {
    const drivers = {
      "empty.ts": "export const a = 1;",
      "throws.ts": "export default () => { throw new Error('no key'); }",
    };
    const { name, message } = await failureOf(
      catalogueFor({ typesFolder: await folderOf({ "bad.yaml": content, ...drivers }) }),
    );
    expect([name, message]).toEqual(["SettingsError", expect.stringContaining("bad.yaml")]);
    expect(message).toMatch(expected);
  });
});

describe("drivers", () => {
  const vendor = { "node_modules/vendor/index.js": "exports.answer = 42;" };
  const read = "read: async ({ address }) => ({ state: 'present', body: { answer, at: origin(address) } })";

  test.each([
    [
      "driver.ts",
      `import type { Nothing } from "trimtab"; import { answer } from "./lib/answer.js"; enum Unused { A }`,
    ],
    ["driver.mjs", `import { answer } from "vendor";`],
  ])("%s imports from its own folder", async (driver, imports) => {
    const source = `${imports}\nexport default ({ origin }) => ({ ${read} });`;
    const files = {
      ...vendor,
      [driver]: source,
      "lib/answer.ts": `export { answer } from "vendor"; export type A = 1;`,
    };
    const { it, url } = await thing({ driver }, () => ({}), files);
    expect((await it.read()).body).toEqual({ answer: 42, at: url });
  });

  test("one that never finishes loading is an error that names it", async () => {
    const typesFolder = await folderOf({
      "thing.json": { ...THING, driver: "stuck.mjs" },
      "stuck.mjs": "await new Promise(() => {}); export default () => ({});",
    });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const failure = failureOf(catalogueFor({ typesFolder }));
    await vi.waitUntil(() => vi.getTimerCount() > 0, { timeout: 20_000 });
    await vi.advanceTimersByTimeAsync(30_000);
    expect((await failure).message).toMatch(/cannot load .*stuck\.mjs: no answer within 30 s/);
  });
});
