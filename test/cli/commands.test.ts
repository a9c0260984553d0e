import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { bundle } from "../../scripts/bundles.ts";
import { planSchema } from "../../shared/model/plan.ts";
import { runSchema } from "../../shared/model/run.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { examplesIn, INDEX, openFolder, SECRET, settings } from "./program.ts";

let deployment: Deployment;
beforeAll(async () => void (deployment = await startDeployment()));
afterEach(() => deployment.simulator.clearFaults());
afterAll(() => deployment.stop());

const keyUrl = (stack: string, name: string) => `https://${stack}.azconfig.io/kv/${name}?api-version=1.0`;
const tamper = (stack: string, name: string, value: string) =>
  deployment.simulator.request("PUT", keyUrl(stack, name), { body: { value } });
const liveValue = async (stack: string, name: string) =>
  ((await deployment.simulator.request("GET", keyUrl(stack, name))).body as any)?.value;

async function folderWith(stack: object | string) {
  const folder = await openFolder(deployment);
  await folder.write("stack.yaml", stack);
  return folder;
}

describe("plan and apply", () => {
  test("a plan shows each field and exits 2 until it is applied", async () => {
    await deployment.apply(settings("diff", { kept: "same", changed: "old", dropped: "x" }));
    const folder = await folderWith(settings("diff", { kept: "same", changed: "new", added: "y" }));

    const planned = await folder.run("plan stack.yaml --detailed-exitcode");
    expect(planned).toMatchObject({ code: 2, stderr: "" });
    expect(planned.stdout).toContain("~ update changed (diff.azconfig.io/kv/changed)");
    expect(planned.stdout).toContain('~ value: "old" -> "new"');
    expect(planned.stdout).toContain("Plan: 1 to create, 1 to update, 1 to delete, 1 unchanged.");
    expect(planned.stdout).not.toContain("kept");

    const applied = await folder.run("apply stack.yaml --auto-approve");
    expect(applied.code).toBe(0);
    expect(applied.stdout).toContain('~ value: "old" -> "new"');
    expect(applied.stdout).toContain("1 created, 1 updated, 1 deleted, 1 unchanged.");

    const again = await folder.json("plan stack.yaml --detailed-exitcode");
    expect(again.code).toBe(0);
    expect(planSchema.parse(again.document).summary.none).toBe(3);
  });

  test("only a yes applies, and no answer names --auto-approve", async () => {
    const folder = await folderWith(settings("ask", { a: "1" }));
    expect(await folder.run("apply stack.yaml")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/--auto-approve/),
    });
    expect((await folder.run("apply stack.yaml", { input: "no\n" })).code).toBe(1);
    expect(await liveValue("ask", "a")).toBeUndefined();

    const approved = await folder.json("apply stack.yaml", { input: "yes\r\n" });
    expect(approved.stderr).toContain("+ create a");
    expect(runSchema.parse(approved.document)).toMatchObject({
      status: "succeeded",
      plan_id: expect.any(String),
    });
    expect(await liveValue("ask", "a")).toBe("1");
  });

  test("a conflict exits 1, and does not hold back the rest", async () => {
    await tamper("taken", "theirs", "x");
    const folder = await folderWith(settings("taken", { theirs: "1", ours: "2" }));
    expect((await folder.run("plan stack.yaml --detailed-exitcode")).code).toBe(1);
    const { code, stdout } = await folder.run("apply stack.yaml --auto-approve");
    expect(code).toBe(1);
    expect(stdout).toContain("! conflict theirs");
    expect(stdout).toContain("Apply of taken failed: 1 created, 1 failed.");
  });

  test("a saved plan holds no secret, applies once, and only to what it saw", async () => {
    const secret = {
      type: SECRET,
      parent_id: "saved.vault.azure.net",
      name: "db",
      body: { value: "${{ values.password }}" },
    };
    const outputs = { password: "${{ values.password }}" };
    const folder = await folderWith({ stack: "saved", sensitive_values: ["password"], resources: { secret }, outputs });
    await folder.run("plan stack.yaml --out stale.json --var password=other");
    const planned = await folder.run("plan stack.yaml --out plan.json", {
      environment: { TRIMTAB_VAR_password: "canary-42" },
    });
    expect(planned.stdout).toContain("+ value: (sensitive)");
    expect(planned.stdout + (await folder.read("plan.json"))).not.toContain("canary-42");

    expect((await folder.run("apply plan.json --var password=x")).stderr).toContain("not the value that the plan");
    expect((await folder.run("apply plan.json")).code).toBe(0);
    expect(await folder.run("apply plan.json")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/already applied/),
    });
    expect((await folder.run("apply stale.json")).code).toBe(1);

    expect(await folder.run("output saved password --raw")).toMatchObject({ code: 1, stdout: "" });
    expect((await folder.run("output saved password --raw --show-sensitive")).stdout).toBe("canary-42");
    // No password is given here.
    expect((await folder.run("destroy stack.yaml --auto-approve")).stdout).toContain("1 deleted");
  });

  test("--target, --replace and --allow-data-loss reach the plan", async () => {
    const stack: any = settings("flags", { a: "1" });
    const fields = [{ name: "id", type: "Edm.String", key: true }];
    stack.resources.index = { type: INDEX, parent_id: "flags.search.windows.net", name: "docs", body: { fields } };
    await deployment.apply(stack);
    const folder = await folderWith(stack);
    const refused = await folder.run("plan stack.yaml --replace index --target index");
    expect(refused.code).toBe(1);
    expect(refused.stdout).toContain("To consent: --allow-data-loss index");
    expect(refused.stdout).toContain("--target skipped 1 resource: a");
    const allowed = await folder.run("apply stack.yaml --replace index --allow-data-loss ind* --auto-approve");
    expect(allowed).toMatchObject({ code: 0, stdout: expect.stringMatching(/-\/\+ replace index[^]*Data is lost/) });
  });

  test("the server's problems come with file and line", async () => {
    const folder = await folderWith(
      `stack: bad\nresources:\n  a:\n    type: ${SECRET}\n    parent_id: a.vault.azure.net\n    name: a\n    bdoy: {}\n`,
    );
    const { code, stderr, document } = await folder.json("plan stack.yaml");
    expect(code).toBe(1);
    expect(stderr).toMatch(/stack\.yaml:7:\d+: resources\.a\.bdoy: .*"body"/);
    expect(document.error.problems).toContainEqual(expect.objectContaining({ file: "stack.yaml", line: 7 }));
  });

  test("a stack file cannot turn an apply into a destroy", async () => {
    await deployment.apply(settings("sly", { a: "1" }));
    const folder = await folderWith(settings("sly", { a: "1" }, { destroy: true }));
    expect(await folder.run("apply stack.yaml --auto-approve")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not part of a stack/),
    });
    expect(await liveValue("sly", "a")).toBe("1");
  });

  test("values stay text in the terminal, a pipeline's log and Markdown", async () => {
    const value = "\x1b[2J\x9b\u202e\r\n```\n<b>@all</b> ##vso[task.complete] ##[error]";
    const folder = await folderWith(settings("text", { a: value }));
    const [plain, markdown, json] = await Promise.all([
      folder.run("plan stack.yaml"),
      folder.run("plan stack.yaml --markdown"),
      folder.run("plan stack.yaml --json"),
    ]);
    for (const { stdout } of [plain, markdown, json]) {
      expect(stdout).toContain("@all");
      expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]|##vso\[|##\[/u);
    }
    expect(markdown.stdout.match(/^ {0,3}```.*/gm)).toEqual(["```diff", "```"]);
    expect(JSON.parse(json.stdout).changes[0].diff[0].after).toBe(value);
  });

  test("Markdown fits in a comment and keeps the delete in it", async () => {
    await deployment.apply(settings("long", { kept: "1", zzz: "1" }));
    const many = Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`k${i}`, "x".repeat(1500)]));
    const { stdout } = await (
      await folderWith(settings("long", { kept: "1", ...many }))
    ).run("plan stack.yaml --markdown --full");
    expect(stdout.length).toBeLessThan(65_536);
    expect(stdout).toMatch(/60 to create, 1 to delete[^]*- delete zzz[^]*more items did not fit/);
  });
});

describe("operating", () => {
  test("drift is reported, shown by status and repaired", async () => {
    const padding = "-".repeat(400);
    await deployment.apply(settings("moved", { a: `${padding}declared${padding}` }));
    await tamper("moved", "a", `${padding}theirs${padding}`);
    const folder = await openFolder(deployment);

    const found = await folder.run("drift moved --detailed-exitcode");
    expect(found).toMatchObject({ code: 2, stdout: expect.stringMatching(/"…-{30}theirs-{30}…"[^]*1 drifted/) });
    expect(await folder.run("status moved")).toMatchObject({ code: 0, stdout: expect.stringMatching(/drifted +a /) });
    expect(await folder.run("drift moved --repair")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/1 repaired/),
    });
    expect(await liveValue("moved", "a")).toContain("declared");

    deployment.simulator.fault({ kind: "firewall", host: "moved.azconfig.io" });
    expect(await folder.run("drift moved")).toMatchObject({ code: 1, stdout: expect.stringMatching(/1 unknown/) });
    expect(await folder.run("doctor")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/FAILED +moved\.azconfig\.io/),
    });
  });

  test("a command that is stuck for good fails", async () => {
    const folder = await folderWith(settings("stuck", { a: "1" }));
    await folder.write("stuck.cjs", `require("node:fs/promises").readFile = () => new Promise(() => {});`);
    expect(await folder.run("validate stack.yaml", { environment: { NODE_OPTIONS: "-r ./stuck.cjs" } })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the command did not finish"),
    });
  });

  test.each([
    ["by hand", "module.exports = () => ({});"],
    ["by tsc", `Object.defineProperty(exports, "__esModule", { value: true }); exports.default = () => ({});`],
  ])("a CommonJS driver that was written %s loads", async (_, source) => {
    const folder = await openFolder();
    const thing = { name: "Acme/things", hosts: ["acme.example"], auth: { kind: "none" }, path: "/things/{name}" };
    await folder.write("thing.json", { ...thing, driver: "driver.cjs" });
    await folder.write("driver.cjs", source);
    await folder.write("stack.txt", {
      stack: "things",
      resources: { a: { type: "Acme/things@1", parent_id: "acme.example", name: "a", body: {} } },
    });
    expect(await folder.run("validate stack.txt", { environment: { TRIMTAB_TYPES: "." } })).toMatchObject({ code: 0 });
  });

  test("a terminal shows what is waiting; Ctrl-C leaves the run to attach and cancel", async () => {
    const folder = await folderWith(settings("slow", { a: "1" }));
    deployment.simulator.fault({ kind: "role", host: "slow.azconfig.io", method: "PUT" });
    await folder.write("terminal.cjs", "process.stderr.isTTY = true; process.stderr.hasColors = () => false;");
    const applying = folder.start("apply stack.yaml --auto-approve", {
      environment: { NODE_OPTIONS: "-r ./terminal.cjs" },
    });
    await expect.poll(() => applying.seen.stderr).toMatch(/1 waiting\n {2}a: \S/);
    applying.child.kill("SIGINT");
    const { code, stderr } = await applying.ended;
    expect(code).toBe(130);
    const id = /goes on in the deployment[^]*trimtab attach (\w+)/.exec(stderr)![1]!;

    const attached = folder.json(`attach ${id}`);
    expect(await folder.run(`cancel ${id}`)).toMatchObject({ code: 0, stdout: expect.stringMatching(/was cancelled/) });
    expect(await attached).toMatchObject({ code: 1, document: { id, status: "cancelled" } });
  });

  test("an apply that asks waits for an unfinished one, and plans what is left", async () => {
    const folder = await folderWith(settings("behind", { a: "1" }));
    const fault = deployment.simulator.fault({
      kind: "throttle",
      host: "behind.azconfig.io",
      method: "PUT",
      retryAfterMs: 200,
    });
    const first = folder.run("apply stack.yaml --auto-approve");
    await expect.poll(() => fault.hits).toBeGreaterThan(0);
    const second = folder.start("apply stack.yaml", { input: "yes\n" });
    await expect.poll(() => second.seen.stderr).toContain("is still changing behind");
    fault.remove();
    expect((await first).code).toBe(0);
    expect(await second.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("No changes") });
  });

  test("slips are named as the user typed them", async () => {
    const folder = await openFolder(deployment);
    await folder.write("slips.yaml", settings("slips", { a: "1" }));
    expect((await folder.run("apply slips.yaml -auto-approve -target=a")).code).toBe(0);
    expect((await folder.run("plan slips.yaml --target -json")).stderr).toContain(
      '--target: nothing in the stack matches "-json"',
    );
    expect((await folder.run("drift slips.yaml")).stderr).toMatch(/name, not its file\.\nThere are: /);
  });

  test.each([
    ["status nowhere", {}, /no stack called nowhere/],
    ["status -no-color nowhere", {}, /no stack called nowhere/],
    ["import terraform .", {}, /is a folder/],
    ["restore missing.json", {}, /missing\.json: there is no such file/],
    ["status ..", {}, /not a name/],
    ["status", { TRIMTAB_KEY: "wrong" }, /Set TRIMTAB_KEY/],
    ["status", { TRIMTAB_KEY: "", PATH: "" }, /TRIMTAB_KEY is not/],
    ["plan missing.yaml", {}, /missing\.yaml: there is no such file/],
    ["plan --atuo-approve x", {}, /unknown option/],
  ])("%s %j fails with one JSON document", async (line, environment, message) => {
    const { code, document } = await (await openFolder(deployment)).json(line, { environment });
    expect(code).toBe(1);
    expect(document.error.message).toMatch(message);
  });
});

describe("examples", () => {
  test("the commands in docs/cli.md run", async () => {
    const folder = await openFolder(deployment);
    const { code, stdout, stderr } = await folder.shell((await examplesIn("docs/cli.md", "sh")).join(""));
    expect(code, stdout + stderr).toBe(0);
    expect(await liveValue("hello", "App:Greeting")).toBe("Hola");
    expect(load(await folder.read("hello.yaml"))).toMatchObject({
      resources: { greeting: { body: { value: "Hola" } } },
    });
  });

  test("the client in docs/cli.md runs", async () => {
    const folder = await openFolder(deployment);
    const [contents] = await examplesIn("docs/cli.md", "js");
    const stdin = { contents: contents!, resolveDir: import.meta.dirname };
    await bundle({ stdin, alias: { trimtab: "./client/index.ts" }, outfile: join(folder.path, "example.mjs") });
    const environment = { TRIMTAB_STORAGE: deployment.storage };
    const { stdout, stderr } = await folder.launch(process.execPath, ["example.mjs"], { environment }).ended;
    expect(stdout, stderr).toBe("succeeded\nsucceeded\n");
    expect(await liveValue("shop", "Size")).toBe("large");
  });
});
