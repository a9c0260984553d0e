import { afterAll, beforeAll, expect, it } from "vitest";
import { ROUTES } from "../../shared/api/routes/index.ts";
import { openFolder } from "../cli/program.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { actions, key, secret, urls } from "./stacks.ts";

const shop = { stack: "shop", resources: { a: key("shop", "a", "1"), b: key("shop", "b", "2") } };
let app: Deployment;
let runId: string;
beforeAll(async () => {
  app = await startDeployment();
  runId = (await app.apply(shop)).id;
});
afterAll(() => app.stop());

const writesTo = (store: string) =>
  app.simulator.log.filter(({ host, method }) => host.startsWith(`${store}.`) && method !== "GET");

async function expectRefusal(sending: Promise<Response>, cause: string) {
  const answer = await sending;
  expect([answer.status, (await answer.json()).detail]).toEqual([400, expect.stringContaining(cause)]);
  expect((await app.get("/api/stacks/shop/runs")).runs).toHaveLength(1);
  expect(writesTo("shop")).toHaveLength(2);
}

it.each([
  ["apply", { stack: "shop", destroy: true, targets: ["a"] }, "targets"],
  ["apply", { stack: "shop", destroy: true, target: [] }, "target: is empty"],
  ["apply", { stack: "shop", destroy: true, target: [""] }, "target[0]: cannot be empty"],
  ["apply", { stack: "shop", destroy: true, target: null }, "target"],
  ["apply", { ...shop, replace: [" "] }, "replace[0]: cannot be empty"],
  ["apply", { ...shop, allow_data_loss: [""] }, "allow_data_loss[0]: cannot be empty"],
  ["apply", { ...shop, dry_run: true }, "dry_run"],
  ["plan", { ...shop, target: [] }, "target: is empty"],
  ["stacks/shop/drift", { repair: true, target: [] }, "target: is empty"],
  [
    "stacks/shop/drift",
    { repair: true, targets: ["a"] },
    'targets: is an unknown member; the nearest known name is "target"',
  ],
  ["stacks/shop/restore", { sealed: "x", target: ["a"] }, "target: is an unknown member"],
  ["stacks/shop/restore", { sealed: "x", parts: ["none"] }, "parts[0]: there is no such part"],
  ["stacks/shop/restore/parts", { sealed: "" }, "sealed: cannot be empty"],
  ["discover", { endpoint: "shop.azconfig.io", types: [] }, "types: is empty"],
  ["discover", { endpoint: "shop.azconfig.io", name: "" }, "name: cannot be empty"],
  ["apply", "stack: shop\n", "nothing but its name"],
  ["plan", "$schema: a.json\nstack: shop\nx-anchors: {}\n", "nothing but its name"],
  ["apply", "stack: shop\nresources:\n", "resources: is empty"],
  ["apply", { ...shop, outputs: null }, "outputs: is empty"],
])("refuses %s with %j", (path, body, cause) => expectRefusal(app.post(`/api/${path}`, body), cause));

it("refuses an unknown query parameter on every route", async () => {
  for (const { method, path } of Object.values(ROUTES).filter((route) => route !== ROUTES.health)) {
    const url = `/${path.replace(/\{\*?\w+\}/, "shop")}?target=a`;
    const body = method === "POST" ? JSON.stringify({ stack: "shop", destroy: true }) : undefined;
    await expectRefusal(app.fetch(url, { method, body }), "target: is an unknown query parameter");
  }
});

it.each([
  ["runs/x?wait=", "wait: must be a number"],
  ["runs/x?wait=20s", "wait: must be a number"],
  ["runs/x?wait=1&wait=2", "wait: is given more than once"],
  ["runs/x?after=1.5", "after: must be a whole number"],
  ["stacks/shop/outputs?reveal=yes", "reveal"],
  ["stacks/shop/resource", "key: is required"],
  ["stacks/shop/resource?key=caf%E9", "malformed % escape"],
])("refuses %s", (path, cause) => expectRefusal(app.fetch(`/api/${path}`), cause));

it("refuses a cancel that names a part of the run", () =>
  expectRefusal(app.post(`/api/runs/${runId}/cancel`, { target: ["a"] }), "target: is an unknown member"));

it("refuses to narrow a saved plan, by a target or by editing its answer", async () => {
  const plan = await app.plan({ stack: "shop" }, { destroy: true });
  const refuses = (body: object, cause: string) => expectRefusal(app.post("/api/apply", body), cause);
  await refuses({ plan_id: plan.id, target: ["a"] }, "target: is an unknown member");
  await refuses({ plan_id: plan.id, destroy: false }, "destroy: is an unknown member");
  await refuses({ ...plan, target: ["a"] }, "target: is an unknown member");
  await refuses({ ...plan, changes: plan.changes.slice(1) }, "changes: is not as the plan has it");
  await refuses({ ...plan, destroy: false }, "destroy: is not as the plan has it");
});

it("applies a plan's own answer, and takes a stack that is only there for messages", async () => {
  const plan = await app.plan({ stack: "echo", resources: { a: key("echo", "a", "1") } });
  const { id } = await (await app.post("/api/apply", { ...plan, allow_data_loss: [] })).json();
  expect(actions(await app.run(id))).toEqual({ a: "create" });
  expect((await app.apply({ stack: "bare", values: { a: 1 }, defaults: { adopt: true } })).status).toBe("succeeded");
  expect((await app.apply({ stack: "bare", resources: {} })).status).toBe("succeeded");
});

it("refuses an empty --target and a file cut down to its name on the command line", async () => {
  const folder = await openFolder(app);
  await folder.write("stack.yaml", "stack: shop\n");
  const [narrowed, cut] = await Promise.all([
    folder.run(["destroy", "stack.yaml", "--auto-approve", "--target", ""]),
    folder.run("apply stack.yaml --auto-approve"),
  ]);
  expect(narrowed).toMatchObject({ code: 1, stderr: expect.stringContaining("--target: cannot be empty") });
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringMatching(/stack\.yaml:1.*nothing but its name/) });
  expect(writesTo("shop")).toHaveLength(2);
});

it.each([
  ["body.value", key("shop", "a", "(sensitive)")],
  ["body.value", key("shop", "a", "(known after apply)")],
  ["body.value", key("shop", "a", '{"user": "app", "password": "(sensitive)"}')],
  ["body.value", key("shop", "a", "Server=db;Password=(sensitive);Port=1")],
  ["sensitive_body.value", secret("shop", "a", "(sensitive)")],
  ["update_headers.x-token", key("shop", "a", "1", { update_headers: { "x-token": "(sensitive)" } })],
  ["read_query_parameters.sig[0]", key("shop", "a", "1", { read_query_parameters: { sig: ["(sensitive)"] } })],
  ["name", key("shop", "(known after apply)", "1")],
])("refuses a mask in %s, in a stack and in a message", async (place, resource) => {
  const cause = `${place}: holds a mask`;
  await expectRefusal(app.post("/api/apply", { stack: "shop", resources: { a: resource } }), cause);
  await expectRefusal(app.post("/api/requests", { action: "apply", stack: "other", key: "a", resource }), cause);
});

it("refuses a mask that comes from a value or a lookup, but not the same words in prose", async () => {
  const given = { sensitive_values: ["password"], values: { password: "(sensitive)" } };
  const resources = { a: key("shop", "a", "${{ values.password }}") };
  await expectRefusal(app.post("/api/apply", { ...shop, ...given, resources }), "holds a mask");

  await app.simulator.request("PUT", urls.key("source", "masked"), { body: { value: "(sensitive)" } });
  const { body, ...lookup } = key("source", "masked", null, { response_export_values: ["value"] });
  const run = await app.apply({
    stack: "copy",
    data: { masked: lookup },
    resources: {
      copy: key("copy", "copy", "${{ data.masked.output.value }}"),
      prose: key("copy", "prose", "Customer data (sensitive)"),
    },
  });
  expect(JSON.stringify(run.resources.find(({ key }) => key === "copy"))).toContain("holds a mask");
  expect(writesTo("copy").map(({ path }) => path)).toEqual([expect.stringContaining("prose")]);
});

it("rejects a queue message whose bytes are not UTF-8, under its own id", async () => {
  const message = (id: string) =>
    JSON.stringify({ action: "apply", stack: "cafe", key: id, request_id: id, resource: key("cafe", id, "café") });
  await app.send(Buffer.from(message("latin"), "latin1").toString("base64"));
  await app.send(Buffer.from(message("utf8")).toString("base64"));
  expect(await app.request("latin")).toMatchObject({
    status: "rejected",
    error: { message: expect.stringContaining("not UTF-8") },
  });
  expect((await app.request("utf8")).status).toBe("succeeded");
  expect(writesTo("cafe")).toHaveLength(1);
});
