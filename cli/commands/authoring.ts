// init, validate, types and schema: the commands that need no server.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { compileStack } from "../../shared/language/compile/compile.ts";
import { stackJsonSchema } from "../../shared/language/compile/json-schema.ts";
import { AZURE_TYPES } from "../../shared/services/azure/index.ts";
import { withCatalogue } from "../offline-catalogue.ts";
import { counted, jsonText } from "../render/text.ts";
import { typeLines, typeListLines } from "../render/types.ts";
import type { GlobalOptions } from "../session.ts";
import { withStack, type ValueOptions } from "../stack-input.ts";
import { Terminal } from "../terminal.ts";

const SCHEMA_FILE = "stack.schema.json";

const FIRST_STACK = `# yaml-language-server: $schema=./${SCHEMA_FILE}
stack: hello

# Inputs. Set them with --var, --var-file or TRIMTAB_VAR_<name>.
values:
  store: hello.azconfig.io # To leave the simulator, name an App Configuration store of your own.
  greeting: Hello, world

# Every resource gets these unless it says otherwise. \`trimtab types\` lists the types.
defaults:
  type: Microsoft.AppConfiguration/configurationStores/keyValues@1.0
  parent_id: \${{ values.store }}

resources:
  greeting:
    name: App:Greeting
    body:
      value: \${{ values.greeting }}

  beta:
    name: .appconfig.featureflag/beta
    body:
      content_type: application/vnd.microsoft.appconfig.ff+json;charset=utf-8
      value: { id: beta, enabled: false }
    lifecycle:
      ignore_changes: [value.enabled] # Operators may switch the flag; that is not drift.

outputs:
  greeting_id: \${{ resources.greeting.id }}
`;

export async function init(given: string | undefined, options: GlobalOptions): Promise<number> {
  const file = given ?? "stack.yaml";
  const schemaFile = join(dirname(file), SCHEMA_FILE);
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, FIRST_STACK, { flag: "wx" }).catch((error: unknown) => {
    const exists = (error as NodeJS.ErrnoException).code === "EEXIST";
    throw exists ? new Error(`${file} already exists, and was left as it is.`) : error;
  });
  await writeFile(schemaFile, jsonText(stackJsonSchema(AZURE_TYPES)));
  new Terminal(options).result({ files: [file, schemaFile] }, () => [
    `Wrote ${file}, and ${schemaFile} for your editor. Try it without Azure:`,
    `  trimtab apply ${file} --simulate`,
  ]);
  return 0;
}

export async function validate(file: string, options: GlobalOptions & ValueOptions): Promise<number> {
  const { name, declarations } = await withCatalogue((catalogue) =>
    withStack(file, options, (document) => Promise.resolve(compileStack(document, catalogue))),
  );
  const lookups = declarations.filter(({ lookup }) => lookup).length;
  const resources = declarations.length - lookups;
  new Terminal(options).result({ valid: true, stack: name, resources, lookups }, () => [
    `Stack ${name} is valid: ${counted(resources, "resource")}, ${counted(lookups, "lookup")}.`,
  ]);
  return 0;
}

export async function types(name: string | undefined, options: GlobalOptions): Promise<number> {
  const all = await withCatalogue((catalogue) => catalogue.describe());
  const wanted = (name ?? "").replace(/@.*/, "").toLowerCase();
  const exact = all.filter((type) => type.name.toLowerCase() === wanted);
  const found = exact.length > 0 ? exact : all.filter((type) => type.name.toLowerCase().includes(wanted));
  if (found.length === 0) throw new Error(`No type has "${wanted}" in its name. \`trimtab types\` lists them all.`);
  new Terminal(options).result({ types: found }, () =>
    name === undefined ? typeListLines(found) : found.flatMap(typeLines),
  );
  return 0;
}

export function schema(): number {
  new Terminal({ json: true }).result(stackJsonSchema(AZURE_TYPES), () => []);
  return 0;
}
