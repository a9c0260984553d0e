import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import { afterAll, expect, it } from "vitest";
import { loadStack } from "../../cli/stack-files/load.ts";
import { compile, KEY } from "./support.ts";

const root = await mkdtemp(join(tmpdir(), "trimtab-empty-"));
afterAll(() => rm(root, { recursive: true }));

const HEAD = `stack: shop\ndefaults: { type: ${KEY}, parent_id: shop.azconfig.io }\n`;

/** Loads stack.yaml, with values.yaml as its values file if there is one. */
async function load(files: Record<string, string>, entry = "stack.yaml") {
  const folder = await mkdtemp(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  const varFiles = "values.yaml" in files ? [join(folder, "values.yaml")] : [];
  try {
    return compile((await loadStack(join(folder, entry), { vars: [], varFiles, environment: {} })).document);
  } catch (error) {
    return (error as Error).message.replaceAll(folder + sep, "");
  }
}

it.each(["", "\n  \n", "# keys go here\n", "---\n", "\uFEFF"])("refuses a file that holds only %j", async (blank) => {
  const looping = `${HEAD}values: { zones: [] }\nresources: { a: { for_each: "\${{ values.zones }}", name: a } }`;
  const fromFile = `${HEAD}resources: { a: { name: a, body: { $file: body.yaml } } }`;
  expect(await load({ "stack.yaml": blank })).toMatch(/^stack\.yaml: it is empty/);
  expect(await load({ "stack.yaml": `${HEAD}include: [keys.yaml]`, "keys.yaml": blank })).toMatch(
    /^keys\.yaml: it is empty/,
  );
  expect(await load({ "stack.yaml": HEAD, "keys.yaml": blank }, ".")).toMatch(/^keys\.yaml: it is empty/);
  expect(await load({ "stack.yaml": looping, "values.yaml": blank })).toMatch(/^values\.yaml: it is empty/);
  expect(await load({ "stack.yaml": fromFile, "body.yaml": blank })).toMatch(/^stack\.yaml:3.*body\.yaml: it is empty/);
});

it("refuses an empty settings file or overlay", async () => {
  const stack = `${HEAD}resources: { a: { name: a, for_each: { $file: a.json, flatten: ":", overlay: b.json } } }`;
  expect(await load({ "stack.yaml": stack, "a.json": "", "b.json": "{}" })).toContain("a.json");
  expect(await load({ "stack.yaml": stack, "a.json": "{}", "b.json": "// none" })).toContain("b.json");
});

it.each(["resources", "data", "outputs", "values", "locals", "include", "sensitive_values"])(
  "refuses a file that ends at %s:, though another file fills that section",
  async (section) => {
    const stack = `${HEAD}include: [more.yaml]\nresources: { a: { name: a } }`;
    expect(await load({ "stack.yaml": stack, "more.yaml": `# more\n${section}:\n` })).toMatch(
      new RegExp(`^more\\.yaml:2:\\d+: ${section}: is empty, as if the file were cut short`),
    );
  },
);

it("takes nothing where it is spelled out", async () => {
  const files = { "stack.yaml": `${HEAD}include: [a.yaml]\nresources: {}`, "a.yaml": "{}", "values.yaml": "{}" };
  expect(await load(files)).toMatchObject({ name: "shop", declarations: [] });
});
