// import terraform and import live.
import type { JsonObject } from "../../shared/core/json.ts";
import { describeProblem, InputError } from "../../shared/core/problems.ts";
import { AZURE_TYPES } from "../../shared/services/azure/index.ts";
import { fitsSchema } from "../../shared/language/resolve/body-check.ts";
import { compileStack } from "../../shared/language/compile/compile.ts";
import { isStackName, STACK_NAME_RULE } from "../../shared/language/names.ts";
import type { FoundResource } from "../import/found.ts";
import { stackOf, type WriterOptions } from "../import/stack-writer.ts";
import { readInstances } from "../import/terraform-state.ts";
import { convertInstances, TERRAFORM_TYPES } from "../import/terraform.ts";
import { readJsonFile } from "../json-file.ts";
import { withCatalogue } from "../offline-catalogue.ts";
import { counted, type OutputLine } from "../render/text.ts";
import { yamlOf } from "../render/yaml.ts";
import { withSession, type GlobalOptions } from "../session.ts";
import { Terminal } from "../terminal.ts";

type ImportOptions = GlobalOptions & WriterOptions;

/** What could not be carried over as it was. One message that fits many resources is shown once. */
class Notes {
  readonly all: { resource: string; message: string }[] = [];

  readonly add = (resource: string, message: string): void => void this.all.push({ resource, message });

  lines(): OutputLine[] {
    const byMessage = new Map<string, string[]>();
    for (const { resource, message } of this.all) {
      if (!byMessage.get(message)?.push(resource)) byMessage.set(message, [resource]);
    }
    return [...byMessage].flatMap(([text, resources]): OutputLine[] => [
      { text, tone: "yellow" },
      ...resources.map((resource) => `  ${resource}`),
    ]);
  }
}

function writerOptions({ stack, secrets }: ImportOptions): WriterOptions {
  if (stack !== undefined && !isStackName(stack)) throw new Error(`--stack ${STACK_NAME_RULE}.`);
  return { stack, secrets };
}

function print(terminal: Terminal, stack: JsonObject, count: number, notes: Notes, removed?: string): void {
  terminal.result({ stack, notes: notes.all, removed }, () => yamlOf(stack));
  terminal.note([{ text: `The stack adopts ${counted(count, "resource")}.`, tone: "bold" }, ...notes.lines()]);
}

export async function terraform(file: string, options: ImportOptions): Promise<number> {
  const writing = writerOptions(options);
  const instances = readInstances(await readJsonFile(file), file);
  const terminal = new Terminal(options);
  const notes = new Notes();
  return withCatalogue((catalogue) => {
    const { resources, removed } = convertInstances(instances, catalogue, notes.add);
    if (resources.length === 0) {
      terminal.note(notes.lines());
      throw new Error(`${file} holds nothing to import. Trimtab reads ${TERRAFORM_TYPES.join(", ")}.`);
    }
    const stack = stackOf(resources, writing, notes.add);
    try {
      const standIns = ((stack.sensitive_values ?? []) as string[]).map((name) => [name, "stand-in"] as const);
      compileStack({ ...stack, values: Object.fromEntries(standIns) }, catalogue);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      for (const problem of error.problems)
        notes.add(describeProblem(problem), "Mend this in the stack before you apply it.");
    }
    print(terminal, stack, resources.length, notes, removed);
    terminal.note([
      "",
      "No state holds lifecycle blocks, sensitive_body, variables or references: carry those over by hand.",
    ]);
    if (removed !== "") {
      terminal.note([
        "Once the stack is applied, put these in place of the resource blocks and apply Terraform:",
        "",
        ...removed.split("\n"),
      ]);
    }
    return 0;
  });
}

export function live(
  endpoint: string,
  options: ImportOptions & { type?: string[]; name?: string; label?: string },
): Promise<number> {
  const writing = writerOptions(options);
  return withSession(options, async ({ client, terminal }) => {
    const notes = new Notes();
    const discovery = await client.discover({
      endpoint,
      types: options.type,
      name: options.name,
      label: options.label,
    });
    const resources = discovery.resources.flatMap(({ secret_paths, owner, body, ...address }): FoundResource[] => {
      const { name, label } = address;
      const origin = label === undefined ? name : `${name}, label ${label}`;
      // Applying a stack removes what it no longer declares, so the named stack's own resources stay in.
      if (owner !== undefined && owner !== writing.stack) {
        notes.add(origin, `Not imported, since stack ${owner} manages it.`);
        return [];
      }
      const keyWords = [name.replace(/^\.appconfig\.featureflag\//, "flag_"), label ?? ""];
      const schema = AZURE_TYPES.find(({ definition }) => address.type.startsWith(`${definition.name}@`))?.bodySchema;
      const fits = fitsSchema(schema, { ...address, body: body as JsonObject });
      if (!fits) notes.add(origin, "Its body has a slip or a newer member, so schema_validation_enabled is false.");
      const settings: JsonObject = fits ? {} : { schema_validation_enabled: false };
      const rest = { dependsOn: [], ignoredPaths: [], settings };
      return [{ ...address, ...rest, origin, keyWords, body: body as JsonObject, secretPaths: secret_paths }];
    });
    if (resources.length === 0) {
      terminal.note(notes.lines());
      throw new Error(`Nothing to import was found at ${endpoint}.`);
    }
    if (writing.stack && (await client.stacks()).stacks.some(({ stack }) => stack === writing.stack)) {
      notes.add(
        writing.stack,
        "A stack has this name already. Applying this file in its place removes whatever the file lacks.",
      );
    }
    print(terminal, stackOf(resources, writing, notes.add), resources.length, notes);
    return 0;
  });
}
