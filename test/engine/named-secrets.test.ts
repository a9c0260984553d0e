// A secret that nobody marked is known by its name or shape, and a harmless setting does not pass for one.
import { afterAll, beforeAll, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { key, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const keys = (store: string, values: [string, string][]) =>
  Object.fromEntries(values.map(([name, value], i) => [`k${i}`, key(store, name, value)]));
const shownAfter = async (stack: string, values: [string, string][]) =>
  (await app.plan({ stack, resources: keys(stack, values) })).changes.map(({ diff }) => diff[0]?.after);

it("masks the value of a key whose name is a credential's", async () => {
  const resources = keys("named", [
    ["Db:Password", "canary-a"],
    ["Stripe:ApiKey", "canary-b"],
  ]);
  const run = await app.apply({ stack: "named", resources });
  await app.simulator.request("PUT", urls.key("named", "Db:Password"), { body: { value: "canary-c" } });
  const drift = await app.drift("named");
  const { declarations, state } = await app.get("/api/stacks/named/export");
  const found = await (await app.post("/api/discover", { endpoint: "named.azconfig.io" })).json();
  expect(found.resources.map(({ secret_paths }: any) => secret_paths)).toEqual([[["value"]], [["value"]]]);
  expect([run.summary.create, drift.summary.update]).toEqual([2, 1]);
  expect(JSON.stringify([run, drift, declarations, state, found])).not.toContain("canary");
});

it("masks a credential in a line of YAML, a header, or at the start of a connection string", async () => {
  const texts = [
    "Password = canary;Server=db",
    "password: canary",
    "db:\n  admin_password: 'canary one'\n  port: 1",
    "{'password': 'canary'}",
    "Authorization: Basic canary",
    '{"SecretKey":"canary"}',
    '{"primaryKey":"canary"}',
  ];
  const shown = await shownAfter(
    "shaped",
    texts.map((text, i) => [`k${i}`, text]),
  );
  expect([shown.length, JSON.stringify(shown).match(/canary/g)]).toEqual([texts.length, null]);
});

it("shows what only resembles one", async () => {
  const open: [string, string][] = [
    ["Auth:RequirePassword", "true"],
    ["Db:Password", '{"uri":"https://shop.vault.azure.net/secrets/db"}'],
    ["Db:PasswordLength", "12"],
    ["Cache:PartitionKey", "tenant"],
    ["hint", "Password: at least twelve characters"],
    ["code", "password = getSecret(name); user=a"],
  ];
  expect(await shownAfter("open", open)).toEqual(open.map(([, value]) => value));
});

it("keeps an agent's plain environment value from being masked elsewhere", async () => {
  const environment_variables = { MODEL: "gpt-4o", SEARCH_KEY: "canary-key" };
  const agent = {
    type: "Microsoft.Foundry/agents@v1",
    parent_id: "plain.services.ai.azure.com/api/projects/p",
    name: "a",
    schema_validation_enabled: false,
    body: { definition: { kind: "hosted", environment_variables } },
  };
  const { changes } = await app.plan({
    stack: "plain",
    resources: { agent, model: key("plain", "model", "gpt-4o"), copy: key("plain", "copy", "canary-key") },
  });
  expect(changes.find((change) => change.key === "model")?.diff).toEqual([{ path: "value", after: "gpt-4o" }]);
  expect(JSON.stringify(changes)).not.toContain("canary");
});
