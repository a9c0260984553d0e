// A secret is masked wherever in its stack it turns up, and so is one that its name or shape gives away.
import { afterAll, beforeAll, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { dataset, key, secret, urls } from "./stacks.ts";
import { storedMessages } from "./stored.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const HIDDEN = "(sensitive)";
const paste = (store: string, name: string, body: object) =>
  app.simulator.request("PUT", urls.key(store, name), { body });

async function planWithPlanKey(stack: object) {
  const headers = { "x-functions-key": app.planKey };
  const answer = await app.fetch("/api/plan", { method: "POST", body: JSON.stringify(stack), headers });
  expect(answer.status).toBe(200);
  return answer.json();
}

async function request(stack: string, name: string, resource: object) {
  const id = `${stack}-${name}`;
  await app.send({ action: "apply", stack, key: name, resource, request_id: id });
  return app.request(id);
}

async function everythingShown(stack: string, keys: string[]) {
  const base = `/api/stacks/${stack}`;
  const { runs } = await app.get(`${base}/runs`);
  const paths = [base, `${base}/outputs`, ...keys.map((name) => `${base}/resource?key=${name}`)];
  const answers = await Promise.all([...paths, ...runs.map(({ id }: any) => `/api/runs/${id}`)].map(app.get));
  const { declarations, state } = await app.get(`${base}/export`);
  const found = await (await app.post("/api/discover", { endpoint: `${stack}.azconfig.io` })).json();
  return JSON.stringify([answers, declarations, state, found, app.logs, await storedMessages(app.storage)]);
}

it("masks each of a stack's secrets in every other resource that it is pasted into", async () => {
  await app.simulator.request("PUT", urls.secret("pasted", "theirs"), { body: { value: "canary-looked-up" } });
  const body = { value: "open", tags: { team: "shop" } };
  const stack = (password: string) => ({
    stack: "pasted",
    values: { unused: "canary-a-value" },
    sensitive_values: ["unused"],
    data: { theirs: secret("pasted", "theirs", "", { sensitive_body: undefined, response_export_values: ["value"] }) },
    resources: {
      db: secret("pasted", "db", password),
      typed: secret("pasted", "typed", "", { sensitive_body: undefined, body: { value: "canary-marked-by-type" } }),
      a: key("pasted", "a", "", { body, response_export_values: { loud: "upper(value)" } }),
      b: key("pasted", "b", "", { body }),
      copy: key("pasted", "copy", "a copy of canary-marked-by-type"),
    },
    outputs: { loud: "${{ resources.a.output.loud }}" },
  });
  expect((await app.apply(stack("canary-replaced"))).status).toBe("succeeded");
  await app.apply(stack("canary-present"));
  await request("pasted", "sent", secret("pasted", "sent", "canary-by-message"));

  const secrets = ["replaced", "present", "a-value", "looked-up", "by-message"].map((name) => `canary-${name}`);
  const tags = { ...Object.fromEntries(secrets.map((text, i) => [`t${i}`, `see ${text}`])), note: "visible" };
  await paste("pasted", "a", { value: "canary-present", tags });
  await paste("pasted", "b", { value: btoa("canary-present"), tags: { "canary-present": "x" } });
  await paste("pasted", "neighbour", { value: "canary-present" });

  const drift = await app.drift("pasted");
  expect(drift.resources.find((resource) => resource.key === "a")?.diff).toEqual(
    expect.arrayContaining([
      { path: "value", before: HIDDEN, after: "open", sensitive: true },
      { path: "tags.note", before: "visible" },
    ]),
  );
  const drifted = await everythingShown("pasted", ["a", "b", "copy"]);
  const plans = JSON.stringify([await app.plan(stack("canary-present")), await planWithPlanKey(stack("guess-guess"))]);
  expect((await app.apply(stack("canary-present"))).summary.update).toBe(2);
  const shown = drifted + plans + (await everythingShown("pasted", ["a", "b"]));
  expect(shown.match(/.{0,200}canary.{0,40}/gi)).toBeNull();
  expect(shown).not.toContain(btoa("canary-present").slice(0, 12));
});

it("masks another resource's secret in a message's run and in a service's error", async () => {
  await request("echoed", "db", secret("echoed", "db", "canary-echoed"));
  await request("echoed", "a", key("echoed", "a", "open"));
  await paste("echoed", "a", { value: "canary-echoed" });
  await app.send({ action: "apply", stack: "echoed", key: "a", resource: key("echoed", "a", "new"), request_id: "2" });
  expect((await app.request("2")).resources[0]?.diff).toEqual([
    { path: "value", before: HIDDEN, after: "new", sensitive: true },
  ]);

  const echo = app.simulator.fault({ host: "echoed.azconfig.io", method: "PUT", kind: "echo" });
  const { error } = await request("echoed", "b", key("echoed", "b", "canary-echoed"));
  echo.remove();
  expect(error?.message).toContain(HIDDEN);
  const seen = [error, await app.get("/api/stacks/echoed/resource?key=b"), app.logs, await storedMessages(app.storage)];
  expect(JSON.stringify(seen)).not.toContain("canary");
});

it("masks what was recorded before the stack gained the secret", async () => {
  const stack = { stack: "later", resources: { a: key("later", "a", "open") }, outputs: { copy: "canary-later" } };
  await app.apply(stack);
  await paste("later", "a", { value: "canary-later" });
  await app.drift("later");
  expect((await app.state("later")).resources[0]?.drift?.[0]?.before).toBe("canary-later");
  await request("later", "db", secret("later", "db", "canary-later"));
  const answers = await Promise.all(
    ["", "/outputs", "/resource?key=a"].map((path) => app.get(`/api/stacks/later${path}`)),
  );
  expect(JSON.stringify(answers)).not.toContain("canary");
});

it("masks a secret in the run that deletes it", async () => {
  const kept = { b: key("leaving", "b", "open"), c: key("leaving", "c", "open") };
  const db = secret("leaving", "db", "canary-leaving");
  await app.apply({ stack: "leaving", resources: { db, a: key("leaving", "a", "open"), ...kept } });
  await paste("leaving", "a", { value: "canary-leaving" });
  const slow = app.simulator.fault({
    host: "leaving.azconfig.io",
    method: "PUT",
    kind: "throttle",
    retryAfterMs: 400,
    count: 1,
  });
  const run = await app.apply({ stack: "leaving", resources: { a: key("leaving", "a", "open"), ...kept } });
  slow.remove();
  expect(run.summary).toMatchObject({ delete: 1, update: 1 });
  expect(JSON.stringify(run)).not.toContain("canary");
});

it("shows a caller's own text alike whether or not it is a secret that they did not give", async () => {
  await request("guessed", "db", secret("guessed", "db", "right-guess"));
  for (const guess of ["right-guess", "wrong-guess"]) {
    const stack = { stack: "guessed", resources: { a: key("guessed", "a", guess) }, outputs: { guess } };
    for (const { changes, outputs } of [await planWithPlanKey(stack), await app.plan(stack)]) {
      expect([changes[0].diff, outputs]).toEqual([[{ path: "value", after: guess }], { guess }]);
    }
  }
});

it("masks a short secret only where it is no likely chance", async () => {
  const open = { a: key("short", "a", "x"), b: key("short", "b", "x"), c: key("short", "c", "x") };
  await app.apply({
    stack: "short",
    resources: { one: secret("short", "one", "1"), pin: secret("short", "pin", "4711"), ...open },
  });
  await paste("short", "a", { value: "1 of 147110" });
  await paste("short", "b", { value: "pin 4711" });
  await paste("short", "c", { value: "1" });
  const { resources } = await app.drift("short");
  expect(Object.fromEntries(resources.map(({ key: name, diff }) => [name, diff[0]?.before]))).toEqual({
    a: "1 of 147110",
    b: HIDDEN,
    c: HIDDEN,
  });
});

it("masks a credential by its shape or place, and leaves what only resembles one", async () => {
  const search = (type: string, body: object) => ({
    type: `Microsoft.Search/searchServices/${type}@2024-07-01`,
    parent_id: "shapes.search.windows.net",
    name: "x",
    body,
  });
  const synapse = (type: string, properties: object) => ({
    ...dataset("shapes", "x", ""),
    type: `Microsoft.Synapse/workspaces/${type}@2020-12-01`,
    body: { properties },
  });
  const shaped = [
    "Server=db;User Id=sa;Password=canary-a;",
    "Server=db; Pwd = canary-b",
    "AccountName=a;AccountKey=canary-c==",
    "Endpoint=sb://a/;SharedAccessKeyName=root;SharedAccessKey=canary-d",
    "Endpoint=https://a.azconfig.io;Id=x;Secret=canary-e",
    "https://a.blob.core.windows.net/c?sv=2024&sig=canary-f",
    "https://a.azurewebsites.net/api/f?code=canary-g",
    "postgres://admin:canary-h@db/shop",
    '{"user": "a", "client_secret": "canary-i"}',
    "CREATE LOGIN a WITH PASSWORD = 'canary-j'",
  ];
  const open = ["password = getSecret(name)", "Password=${DB_PASSWORD}", "https://a/b?design=x", "PasswordLength=12"];
  const { changes } = await app.plan({
    stack: "shapes",
    resources: {
      ...Object.fromEntries([...shaped, ...open].map((text, i) => [`k${i}`, key("shapes", `k${i}`, text)])),
      index: search("indexes", {
        fields: [{ name: "id", type: "Edm.String", key: true }],
        vectorSearch: { vectorizers: [{ name: "v", kind: "aml", amlParameters: { key: "canary-k" } }] },
      }),
      skills: search("skillsets", {
        skills: [{ "@odata.type": "#Microsoft.Skills.Custom.AmlSkill", key: "canary-l" }],
      }),
      link: synapse("linkedservices", { type: "Sftp", typeProperties: { encryptedCredential: "canary-m" } }),
      flow: synapse("pipelines", { activities: [{ name: "a", headers: { Authorization: "Basic canary-n" } }] }),
      spark: synapse("sparkconfigurations", { configs: { "fs.azure.account.key.a.dfs.core.windows.net": "canary-o" } }),
    },
  });
  expect(JSON.stringify(changes).match(/canary-\w/g)).toBeNull();
  expect(changes.flatMap(({ diff }) => diff.map(({ after }) => after))).toEqual(expect.arrayContaining(open));
});
