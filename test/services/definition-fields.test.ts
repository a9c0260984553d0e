// Members of a definition that name a place in a body, and headers that a resource may not set.
import { expect, test } from "vitest";
import { compileStack } from "../../shared/language/compile/compile.ts";
import { refusal } from "../stack/support.ts";
import { folderOf, served } from "./support.ts";

const TYPE = "Acme/things";

async function thing(definition: object, answer: object = {}) {
  const whole = { name: TYPE, auth: { kind: "none" }, path: "/things/{name}", ...definition };
  const server = await served(() => ({ body: answer }), { typesFolder: await folderOf({ "thing.json": whole }) });
  return { ...server, it: server.at(TYPE, "n") };
}

test.each<[unknown, object, object]>([
  ["dashboard.uid", { dashboard: { title: "t" } }, { dashboard: { title: "t", uid: "n" } }],
  ["dashboard.uid", {}, { dashboard: { uid: "n" } }],
  ["items.0.name", { items: [{ size: 1 }] }, { items: [{ size: 1, name: "n" }] }],
  [["odata.name"], {}, { "odata.name": "n" }],
])("in_body: %j puts the name into %j", async (in_body, declared, sent) => {
  const { it, received } = await thing({ names: { in_body } });
  await it.write(declared);
  expect(received[0]!.body).toEqual(sent);
});

test("a nested name that disagrees is refused", async () => {
  const { it } = await thing({ names: { in_body: "dashboard.uid" } });
  expect(refusal(() => it.type.prepare(it.address, { dashboard: { uid: "other" } }))).toEqual([
    `dashboard.uid: must be the resource's name, "n", or be left out`,
  ]);
});

test("the shape, the version and the status are read before members are omitted", async () => {
  const { it } = await thing(
    {
      read: { shape: { folder: "meta.folder" }, omit: ["meta"] },
      version_field: "meta.revision",
      polling: { style: "resource", status: "meta.status" },
    },
    { spec: { title: "t" }, meta: { folder: "f", revision: 7, status: "failed" } },
  );
  expect(await it.read()).toEqual({
    state: "present",
    body: { folder: "f", spec: { title: "t" } },
    raw: { spec: { title: "t" } },
    version: "7",
    failed: "its status is failed",
  });
});

test("a header that would not be sent is refused with the stack", async () => {
  const { catalogue, url } = await thing({ auth: { kind: "api_key", header: "X-Api-Key", env: "ACME_KEY" } });
  for (const header of ["If-Match", "if-none-match", "Cookie", "Sync-Token", "X-HTTP-Method-Override", "x-api-key"]) {
    const resource = { type: `${TYPE}@1`, parent_id: url, name: "n", update_headers: { [header]: "*", "X-Own": "1" } };
    expect(refusal(() => compileStack({ stack: "s", resources: { a: resource } }, catalogue))).toEqual([
      expect.stringMatching(new RegExp(`update_headers.${header}: this header is set by Trimtab`)),
    ]);
  }
});
