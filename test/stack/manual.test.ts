import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Ajv from "ajv";
import { afterAll, describe, expect, it } from "vitest";
import { loadStack } from "../../cli/stack-files/load.ts";
import { RESOURCE_ARGUMENTS, RESOURCE_LIFECYCLE } from "../../shared/language/arguments.ts";
import { messageSchema, stackJsonSchema, stackSchema } from "../../shared/language/compile/json-schema.ts";
import { parseText } from "../../shared/language/parse/text.ts";
import { AZURE_TYPES } from "../../shared/services/azure/index.ts";
import { compile, key, resolved, SECRET } from "./support.ts";

const manual = readFileSync(new URL("../../docs/stacks.md", import.meta.url), "utf8");
const examples = [...manual.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text!);
const editor = new Ajv().compile(stackJsonSchema(AZURE_TYPES));

const folder = await mkdtemp(join(tmpdir(), "trimtab-manual-"));
afterAll(() => rm(folder, { recursive: true }));

describe("docs/stacks.md", () => {
  it("has examples that compile, and that the JSON Schema accepts", async () => {
    await writeFile(join(folder, "appsettings.json"), '{"Db": {"Host": "dev"}}');
    await writeFile(join(folder, "appsettings.Production.json"), '{"db": {"host": "prod"}}');
    await writeFile(join(folder, "values.yaml"), "tokens: { acme: a, globex: b }");
    const values: Record<string, unknown> = {};
    for (const example of examples) {
      await writeFile(join(folder, "stack.yaml"), example);
      const varFiles = example.includes("values.tokens") ? [join(folder, "values.yaml")] : [];
      const { document } = await loadStack(folder, {
        vars: [],
        varFiles,
        environment: { TRIMTAB_VAR_db_password: "p" },
      });
      const stack = compile(document);
      for (const { key } of stack.declarations) values[key] = resolved(stack, key).body.value;
      expect(editor(parseText(example)), JSON.stringify(editor.errors)).toBe(true);
    }
    expect(values).toMatchObject({
      db_ref: '{"uri":"https://shop-dev.vault.azure.net/secrets/db-password"}',
      'token["globex"]': "b",
      'token_url["acme"]': "https://shop.vault.azure.net/secrets/acme-token",
      routes: '[{"zone":"a","balancer":"lb-1"}]',
      'setting["Db:Host"]': "prod",
    });
  });

  it("names every section and argument", () => {
    const names = [...Object.keys(stackSchema.shape), ...RESOURCE_ARGUMENTS, ...RESOURCE_LIFECYCLE];
    expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  });
});

describe("the schemas", () => {
  const accepts = (more: object) => editor({ resources: { a: key("a", more) } });

  it("take an expression wherever a value goes", () => {
    expect(
      accepts({ adopt: "${{ values.a }}", retry: { error_message_regex: ["a"], multiplier: "${{ values.n }}" } }),
    ).toBe(true);
    expect(messageSchema.safeParse({ action: "apply", stack: "s", key: "k", resource: key("a") }).success).toBe(true);
  });

  it.each([{ lable: "x" }, { body: "text" }, { adopt: "yes" }, { timeouts: { creat: "1m" } }, { on_delete: "keep" }])(
    "refuse %j",
    (more) => {
      expect(accepts(more)).toBe(false);
    },
  );

  it("know a body by its type, a flag by its name and a reference by its content type", () => {
    const flag = { name: ".appconfig.featureflag/beta" };
    const content_type = "application/vnd.microsoft.appconfig.keyvaultref+json;charset=utf-8";
    const uri = "${{ resources.s.versionless_id }}";
    const pairs = [
      [{ body: { content_type: "text" } }, { body: { contentType: "text" } }],
      [
        { type: SECRET, body: { attributes: { exp: "2030-01-31" } } },
        { type: SECRET, body: { attributes: { expires: "2030-01-31" } } },
      ],
      [
        { ...flag, body: { value: { enabled: "${{ values.on }}" } } },
        { ...flag, body: { value: { enabeld: true } } },
      ],
      [{ body: { content_type, value: { uri } } }, { body: { content_type, value: { url: uri } } }],
    ] as const;
    for (const [right, wrong] of pairs) {
      const verdicts = [right, wrong, { ...wrong, schema_validation_enabled: false }].map(accepts);
      expect(verdicts, JSON.stringify(wrong)).toEqual([true, false, true]);
    }
  });

  it("describe every argument", () => {
    const { properties } = (stackJsonSchema(AZURE_TYPES) as any).definitions.ResourceDeclaration;
    expect(RESOURCE_ARGUMENTS.filter((name) => !properties[name].description)).toEqual([]);
  });
});
