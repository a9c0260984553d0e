// The plan key is no way to read what Trimtab's identity can, nor to test a guess at a secret.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Plan } from "../../shared/model/plan.ts";
import { writesTo } from "../services/end-to-end.ts";
import { SERVICES } from "../services/estate.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { actions, key, secret, urls } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment({ simulator: { operationMs: 0, retryAfterSeconds: 0 } });
});
afterAll(() => app.stop());

async function planWithPlanKey(stack: object): Promise<Plan> {
  const headers = { "x-functions-key": app.planKey };
  const answer = await app.fetch("/api/plan", { method: "POST", body: JSON.stringify(stack), headers });
  expect(answer.status, await answer.clone().text()).toBe(200);
  return answer.json();
}

async function applySaved({ id }: Plan, values?: object) {
  const answer = await app.post("/api/apply", { plan_id: id, values });
  expect(answer.status, await answer.clone().text()).toBe(202);
  return app.run((await answer.json()).id);
}

const put = (url: string, value: string) => app.simulator.request("PUT", url, { body: { value } });
const live = async (url: string) => (await app.simulator.request("GET", url)).body as any;
const lookup = (store: string, name: string, exports: unknown = ["value"]) =>
  key(store, name, "", { body: undefined, response_export_values: exports });

/** All that the plan key is told, with its own guess taken out. */
async function told(stack: (guess: string) => object, guess: string) {
  const { summary, changes, outputs } = await planWithPlanKey(stack(guess));
  return JSON.stringify({ summary, changes, outputs }).replaceAll(guess, "GUESS");
}

describe("a resource that the stack does not manage", () => {
  it("shows only that it exists, also after it was released with a secret in it", async () => {
    const held = key("freed", "k", "", { body: {}, sensitive_body: { value: "canary-freed" }, on_delete: "release" });
    await app.apply({ stack: "freed", resources: { held } });
    await app.destroy("freed");
    for (const adopt of [true, false]) {
      const stack = (guess: string) => ({
        stack: "freed",
        resources: { k: key("freed", "k", guess, { adopt, response_export_values: ["value"] }) },
        outputs: { value: "${{ resources.k.output.value }}" },
      });
      const wrong = await told(stack, "wrong-guess");
      expect(wrong).not.toContain("canary");
      expect(wrong).toContain("Already exists");
      expect(await told(stack, "canary-freed")).toBe(wrong);
    }
  });

  it("is adopted by that plan with no write if it matches, and the plan goes stale if it changes", async () => {
    const [same, other] = [urls.key("taken", "same"), urls.key("taken", "other")];
    await Promise.all([put(same, "1"), put(other, "1")]);
    const resources = {
      same: key("taken", "same", "1", { adopt: true }),
      other: key("taken", "other", "2", { adopt: true }),
    };
    const outdated = await planWithPlanKey({ stack: "taken", resources });
    await put(other, "3");
    expect((await applySaved(outdated)).error?.code).toBe("StalePlan");

    const { etag } = await live(same);
    const run = await applySaved(await planWithPlanKey({ stack: "taken", resources }));
    expect([run.status, actions(run)]).toEqual(["succeeded", { same: "adopt", other: "adopt" }]);
    expect([(await live(same)).etag, (await live(other)).value]).toEqual([etag, "2"]);
  });
});

describe("a lookup", () => {
  const stack = (source: object) => ({
    stack: "looks",
    data: { source },
    resources: { copy: key("looks", "copy", "${{ data.source.output.value }}") },
    outputs: { value: "${{ data.source.output.value }}" },
  });

  it("is read only once the stack has applied it, with that address and those exports", async () => {
    await Promise.all([put(urls.key("theirs", "open"), "hello"), put(urls.key("theirs", "shut"), "canary-shut")]);
    const first = await planWithPlanKey(stack(lookup("theirs", "open")));
    expect(first.outputs).toEqual({ value: "(known after apply)" });
    expect((await applySaved(first)).outputs).toEqual({ value: "hello" });

    const again = await planWithPlanKey(stack(lookup("theirs", "open")));
    expect([again.outputs, actions(again)]).toEqual([{ value: "hello" }, {}]);
    for (const other of [lookup("theirs", "shut"), lookup("theirs", "open", { value: "etag" })]) {
      expect((await planWithPlanKey(stack(other))).outputs).toEqual({ value: "(known after apply)" });
    }
  });

  it("keeps a secret hidden after its owner has released it", async () => {
    const held = key("lent", "k", "", { body: {}, sensitive_body: { value: "canary-lent" }, on_delete: "release" });
    await app.apply({ stack: "lender", resources: { held } });
    const borrower = { ...stack(lookup("lent", "k")), stack: "borrower", resources: { k: key("lent", "own", "1") } };
    await app.apply(borrower);
    await app.destroy("lender");
    expect((await planWithPlanKey(borrower)).outputs).toEqual({ value: "(known after apply)" });
  });
});

describe("a guess at a secret", () => {
  const RIGHT = "canary-right";
  const PASSWORD = "${{ values.password }}";
  const withPassword = (name: string, password: string | undefined, r: object, more: object = {}) => ({
    stack: name,
    values: { password },
    sensitive_values: ["password"],
    resources: { r },
    ...more,
  });
  const condition = { condition: "values.password != 'x'", error_message: "no" };
  const probing = {
    response_export_values: { v: "value", starts: "starts_with(value, 'canary')" },
    lifecycle: { ignore_changes: ["value"] },
  };

  // What was applied, and where it differs, what the plan key declares.
  it.each<[string, (store: string) => object, ((store: string, guess: string) => object)?]>([
    ["vault", (store) => secret(store, "r", PASSWORD)],
    ["derived", (store) => key(store, "r", `user:${PASSWORD}`)],
    ["ignored", (store) => secret(store, "r", PASSWORD, { lifecycle: { ignore_changes: ["value"] } })],
    ["header", (store) => key(store, "r", "1", { create_headers: { "x-token": PASSWORD } })],
    ["external", (store) => key(store, "r", "1", { replace_triggers_external_values: [PASSWORD] })],
    ["trigger", (store) => key(store, "r", "1", { lifecycle: { replace_triggered_by: ["values.password"] } })],
    ["refs", (store) => secret(store, "r", PASSWORD, { replace_triggers_refs: ["value"] })],
    ["condition", (store) => key(store, "r", "1", { lifecycle: { precondition: [condition] } })],
    ["plain", (store) => key(store, "r", PASSWORD), (store, guess) => key(store, "r", guess)],
    ["exports", (store) => key(store, "r", PASSWORD), (store, guess) => key(store, "r", guess, probing)],
    [
      "postcondition",
      (store) => key(store, "r", PASSWORD),
      (store, guess) =>
        key(store, "r", guess, {
          response_export_values: ["value"],
          lifecycle: { postcondition: [{ condition: `self.output.value == '${guess}'`, error_message: "no" }] },
        }),
    ],
  ])("gets the same answer, right or wrong: %s", async (name, applied, guessed = applied) => {
    expect((await app.apply(withPassword(name, RIGHT, applied(name)))).status).toBe("succeeded");
    const outputs = name === "exports" ? { all: "${{ resources.r.output }}" } : undefined;
    const stack = (guess: string) => withPassword(name, guess, guessed(name, guess), { outputs });
    const wrong = await told(stack, "wrong-guess");
    expect(wrong).not.toContain("canary");
    expect(await told(stack, RIGHT)).toBe(wrong);
  });

  it("is written by the apply only if it differs, and a plan goes stale if the secret changes", async () => {
    const url = urls.secret("kept", "r");
    const stack = (password: string) => withPassword("kept", password, secret("kept", "r", PASSWORD));
    await app.apply(stack("one"));
    const { id } = await live(url);
    const equal = await applySaved(await planWithPlanKey(stack("one")));
    expect([equal.status, actions(equal), (await live(url)).id]).toEqual(["succeeded", {}, id]);

    expect(actions(await applySaved(await planWithPlanKey(stack("two"))))).toEqual({ r: "update" });
    expect((await live(url)).value).toBe("two");

    const outdated = await planWithPlanKey(stack("two"));
    await put(url, "theirs");
    expect((await applySaved(outdated)).error?.code).toBe("StalePlan");
    expect((await live(url)).value).toBe("theirs");
  });

  it("gets the same answer where someone has pasted the secret into another resource", async () => {
    const resources = (guess: string) => ({ s: secret("pasted", "s", PASSWORD), r: key("pasted", "r", guess) });
    await app.apply(withPassword("pasted", RIGHT, {}, { resources: resources("open") }));
    await put(urls.key("pasted", "r"), RIGHT);
    const stack = (guess: string) =>
      withPassword("pasted", undefined, {}, { resources: { ...resources(guess), n: key("pasted", "n", guess) } });
    const wrong = await told(stack, "wrong-guess");
    expect(wrong).not.toContain("canary");
    expect(await told(stack, RIGHT)).toBe(wrong);
  });

  it("cannot be read from an earlier revision by a header of the caller's own", async () => {
    await app.apply({ stack: "past", resources: { r: key("past", "r", "1") } });
    const r = key("past", "r", "1", { read_headers: { "Accept-Datetime": "Sat, 01 Jan 2000 00:00:00 GMT" } });
    const before = app.simulator.log.length;
    expect(actions(await planWithPlanKey({ stack: "past", resources: { r } }))).toEqual({ r: "record" });
    const sent = app.simulator.log.slice(before).filter(({ host }) => host.startsWith("past."));
    expect(sent.map(({ headers }) => headers["accept-datetime"])).toEqual([undefined]);
  });

  it.concurrent.each(SERVICES)(
    "causes no refusal, replacement or write where nothing changed: $prefix",
    async (service) => {
      const { prefix, host, cases } = service;
      const resources = cases.map(({ type, version = service.version, below = "", name, body }, i) => [
        `r${i}`,
        { type: `${prefix}/${type}@${version || "preview"}`, parent_id: host + below, name, body },
      ]);
      const stack = { stack: prefix.replace(/\W/g, "-"), resources: Object.fromEntries(resources) };
      expect((await app.apply(stack)).status).toBe("succeeded");
      const plan = await planWithPlanKey(stack);
      expect(plan.summary).toMatchObject({ create: 0, replace: 0, conflict: 0, unknown: 0 });
      const applied = async () => expect((await applySaved(plan)).status).toBe("succeeded");
      expect(await writesTo(app, host, applied)).toEqual([]);
    },
  );

  it("leaves what holds no secret to be planned exactly", async () => {
    const resources = { s: secret("exact", "s", "hidden"), a: key("exact", "a", "1"), b: key("exact", "b", "1") };
    await app.apply({ stack: "exact", resources });
    const plan = await planWithPlanKey({ stack: "exact", resources: { ...resources, b: key("exact", "b", "2") } });
    expect(actions(plan)).toEqual({ s: "update", b: "update" });
    expect(plan.changes.find(({ key }) => key === "b")?.diff).toEqual([{ path: "value", before: "1", after: "2" }]);
  });
});

describe("a sensitive value that is missing", () => {
  const stack = (name: string, password?: unknown, more: object = {}) => ({
    stack: name,
    values: { password, region: "west" },
    sensitive_values: ["password"],
    locals: { login: "admin:${{ values.password }}" },
    resources: {
      s: secret(name, "s", "${{ values.password }}", { response_export_values: ["id"] }),
      login: key(name, "login", "${{ locals.login }}"),
      link: key(name, "link", "${{ resources.s.output.id }}"),
      region: key(name, "region", "${{ values.region }}"),
      ...more,
    },
    outputs: { login: "${{ locals.login }}" },
  });
  const refusal = async (path: string, body: object) => {
    const answer = await app.post(path, body);
    return `${answer.status} ${await answer.text()}`;
  };

  it.each([null, "", " \n", "$(DB_PASSWORD)"])("is refused by an apply when it is %j", async (blank) => {
    expect(await refusal("/api/apply", stack("blank", blank))).toMatch(/^400 .*password has no value/);
  });

  it("is refused when it is written directly, in a file or a message", async () => {
    const blanks = [
      secret("direct", "s", ""),
      secret("direct", "s", "$(PASSWORD)"),
      secret("direct", "s", "", { sensitive_body: undefined, body: { value: "" } }),
      key("direct", "k", "", { body: {}, sensitive_body: { value: "" } }),
    ];
    for (const [i, resource] of blanks.entries()) {
      const stack = { stack: "direct", resources: { resource } };
      expect(await refusal("/api/apply", stack)).toMatch(/^400 .*is a secret, and is empty/);
      await app.send({ action: "apply", stack: "direct", key: "m", request_id: `direct-${i}`, resource });
      expect((await app.request(`direct-${i}`)).error?.message).toContain("is a secret, and is empty");
    }
    expect((await app.apply({ stack: "direct", resources: { k: key("direct", "k", "") } })).status).toBe("succeeded");
  });

  it("is left open by a plan, and taken by its apply, which is refused until it has just that", async () => {
    const plan = await planWithPlanKey(stack("later", ""));
    expect(plan).toMatchObject({ missing_values: ["password"], outputs: { login: "(known after apply)" } });
    const attempt = (values?: object) => refusal("/api/apply", { plan_id: plan.id, values });
    expect(await attempt()).toMatch(/^400 .*password has no value/);
    expect(await attempt({ password: "" })).toMatch(/^400 .*password has no value/);
    expect(await attempt({ password: "p", region: "east" })).toMatch(
      /^400 .*not a sensitive value that the plan lacks/,
    );

    const run = await applySaved(plan, { password: "canary-later" });
    expect(run).toMatchObject({ status: "succeeded", outputs: { login: "(sensitive)" } });
    expect(JSON.stringify(run)).not.toContain("canary");
    expect((await live(urls.key("later", "login"))).value).toBe("admin:canary-later");
    expect(actions(await app.plan(stack("later", "canary-later")))).toEqual({});

    const { id } = await live(urls.secret("later", "s"));
    const repeat = await applySaved(await app.plan(stack("later")), { password: "canary-later" });
    expect([repeat.status, actions(repeat)]).toEqual(["succeeded", {}]);
    const changed = await applySaved(await app.plan(stack("later")), { password: "next" });
    expect(actions(changed)).toEqual({ s: "update", login: "update", link: "update" });
    expect((await live(urls.key("later", "link"))).value).not.toBe(id);

    const outdated = await app.plan(stack("later"));
    await app.apply(stack("later", "newer"));
    expect((await applySaved(outdated, { password: "next" })).error?.code).toBe("StalePlan");
  });

  it("masks what it would replace, and says where it may cause a replacement", async () => {
    await put(urls.key("masks", "login"), "canary-masks");
    const login = key("masks", "login", "${{ locals.login }}", { adopt: true });
    expect(JSON.stringify(await app.plan(stack("masks", undefined, { login })))).not.toContain("canary");

    const region = key("masks", "region", "west", { replace_triggers_external_values: "${{ values.password }}" });
    await app.apply(stack("masks", "one", { login, region }));
    const { changes } = await app.plan(stack("masks", undefined, { login, region }));
    expect(changes.find(({ key }) => key === "region")?.reason).toContain("may be replaced");
  });

  it.each([
    { name: "${{ locals.login }}" },
    { enabled: "${{ values.password == 'x' }}" },
    { for_each: "${{ from_json(values.password) }}" },
  ])("is refused by a plan where no secret may go: %j", async (misuse) => {
    const region = key("misuse", "region", "west", misuse);
    expect(await refusal("/api/plan", stack("misuse", undefined, { region }))).toMatch(/^400 .*secret/);
  });
});
