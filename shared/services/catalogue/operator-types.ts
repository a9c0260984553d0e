// Reads the operator's own type definitions from the folder in TRIMTAB_TYPES.
import { readdir, readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { describeProblem, messageOf } from "../../core/problems.ts";
import { requiredIfMissing, schemaProblems } from "../../core/schema-problems.ts";
import { SettingsError } from "../../core/settings.ts";
import { decodeText, parseText } from "../../language/parse/text.ts";
import type { BodySchema } from "../../model/body-schema.ts";
import type { DriverFactory } from "../toolkit.ts";
import { definitionSchema, type Definition, type DefinitionInput } from "./definition.ts";
import { loadDriver } from "./driver-loader.ts";

export interface BuiltInType {
  definition: DefinitionInput;
  driver?: DriverFactory;
  bodySchema?: BodySchema;
}

export interface OperatorType {
  file: string;
  definition: Definition;
  driver?: DriverFactory;
  bodySchema?: BodySchema;
}

const DEFINITION_FILE = /^(?!\.|package(-lock)?\.json$|[tj]sconfig.*\.json$|pnpm-).*\.(ya?ml|json)$/i;
const envelope = z.looseObject({ extends: z.string().optional(), driver: z.string().optional() });

function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value, { error: requiredIfMissing });
  if (!parsed.success) throw new Error(schemaProblems(parsed.error.issues).map(describeProblem).join("; "));
  return parsed.data;
}

function placeholdersIn(template: string): string[] {
  return [...template.matchAll(/\{(\w*)\}/g)].map(([, name = ""]) => name);
}

/** Faults that lie between the members of a definition. */
export function inconsistencies(definition: Definition, hasDriver: boolean): string[] {
  const { path, parent, names, id_field: idField, find, list, create } = definition;
  const known = ["name", "version", ...(idField ? ["id"] : []), ...placeholdersIn(parent)];
  const calls = [definition.read, find, list, create, definition.update, definition.delete];
  const templates = [path, ...calls.map((call) => (call ? (call.path ?? "") : ""))];
  const faults = templates
    .flatMap(placeholdersIn)
    .filter((name) => !known.includes(name))
    .map((name) => `{${name}} is not known in a path; there are ${known.map((one) => `{${one}}`).join(", ")}`);
  const rules: [broken: unknown, message: string][] = [
    [!/\{(name|id)\}/.test(path) && names.fixed === undefined, "path needs {name} or {id}, or names.fixed"],
    [/[^/]\{|\}[^/]/.test(parent), "each placeholder in parent must be a whole step"],
    [!hasDriver && idField && !find && !list, "id_field needs find or list, to look the resource up by name"],
    [!hasDriver && idField && create && (create.path ?? path).includes("{id}"), "create needs a path without {id}"],
    [!hasDriver && (names.labels || definition.soft_deletes), "names.labels and soft_deletes need a driver"],
  ];
  return [...new Set(faults), ...rules.flatMap(([broken, message]) => (broken ? [message] : []))];
}

async function readType(
  file: string,
  given: unknown,
  builtIn: (name: string) => BuiltInType | undefined,
): Promise<OperatorType> {
  const { extends: baseName, driver: driverFile, ...own } = parse(envelope, given);
  const base = baseName === undefined ? undefined : builtIn(baseName);
  if (baseName !== undefined && !base) throw new Error(`extends: ${baseName} is not a built-in type`);
  const definition = parse(definitionSchema, { ...base?.definition, ...own });
  const faults = inconsistencies(definition, Boolean(driverFile ?? base?.driver));
  if (faults.length > 0) throw new Error(faults.join("; "));

  for (const source of [definition.auth, definition.ca]) {
    if (source && "file" in source && source.file !== undefined) source.file = resolve(dirname(file), source.file);
  }
  const driver = driverFile === undefined ? base?.driver : await loadDriver(resolve(dirname(file), driverFile));
  // Another path or driver may take another body.
  const bodySchema = "path" in own || driverFile !== undefined ? undefined : base?.bodySchema;
  return { file, definition, driver, bodySchema };
}

/** A file holds one definition or a list of them. Throws one `SettingsError` that names every bad file. */
export async function readOperatorTypes(
  folder: string,
  builtIn: (name: string) => BuiltInType | undefined,
): Promise<OperatorType[]> {
  const names = await readdir(folder).catch((cause: unknown) => {
    throw new SettingsError(`TRIMTAB_TYPES: cannot read the folder: ${messageOf(cause)}`, { cause });
  });
  const types = new Map<string, OperatorType>();
  const problems: string[] = [];
  for (const name of names.filter((one) => DEFINITION_FILE.test(one)).sort()) {
    const file = resolve(folder, name);
    try {
      for (const given of [parseText(decodeText(await readFile(file)))].flat()) {
        const type = await readType(file, given, builtIn);
        const key = type.definition.name.toLowerCase();
        const earlier = types.get(key);
        if (earlier) throw new Error(`${type.definition.name} is also defined in ${earlier.file}`);
        types.set(key, type);
      }
    } catch (error) {
      problems.push(`${file}: ${messageOf(error)}`);
    }
  }
  for (const { file, definition } of problems.length === 0 ? types.values() : []) {
    const unknown = definition.references.filter(({ type }) => !types.has(type.toLowerCase()) && !builtIn(type));
    problems.push(...unknown.map(({ type }) => `${file}: references: ${type} is not a known type`));
  }
  if (problems.length > 0) throw new SettingsError(problems.map((problem) => `TRIMTAB_TYPES: ${problem}`).join("\n"));
  return [...types.values()];
}
