// Reads a state file and the output of `show -json` into one shape.
import { z } from "zod";
import { isObject, member, type Json, type JsonObject, type Path } from "../../shared/core/json.ts";
import { InputError } from "../../shared/core/problems.ts";
import { schemaProblems } from "../../shared/core/schema-problems.ts";

export interface TerraformInstance {
  /** `module.app["eu"].azapi_data_plane_resource.key[0]` */
  address: string;
  /** The address without instance keys, which is what dependencies and `removed` blocks name. */
  block: string;
  /** Module names and the resource's name. */
  names: string[];
  /** Instance keys, outermost first. */
  keys: string[];
  mode: string;
  type: string;
  schemaVersion: number;
  attributes: JsonObject;
  /** Places in `attributes` that Terraform marks sensitive. */
  sensitive: Path[];
  dependencies: string[];
  tainted: boolean;
  deposed: boolean;
  /** What the provider keeps to itself, as base64. Only a state file has it. */
  providerData?: string;
}

const step = z.union([z.string(), z.number()]);
const attributes = z.custom<JsonObject>(isObject, "expected the resource's attributes");
const identity = { mode: z.string(), type: z.string(), name: z.string() };

const stateFile = z.object({
  version: z.literal(4, "only version 4 is read, which Terraform has written since 0.12"),
  resources: z.array(
    z.object({
      ...identity,
      module: z.string().default(""),
      instances: z.array(
        z.object({
          index_key: step.optional(),
          schema_version: z.number().default(0),
          attributes: attributes.default({}),
          sensitive_attributes: z
            .array(z.array(z.object({ value: z.union([step, z.object({ value: z.unknown() })]) })))
            .nullish(),
          dependencies: z.array(z.string()).default([]),
          status: z.string().optional(),
          deposed: z.string().optional(),
          private: z.string().optional(),
        }),
      ),
    }),
  ),
});

const shownModule = z.object({
  address: z.string().default(""),
  resources: z
    .array(
      z.object({
        ...identity,
        index: step.optional(),
        schema_version: z.number().default(0),
        values: attributes.default({}),
        sensitive_values: z.custom<Json>().optional(),
        depends_on: z.array(z.string()).default([]),
        tainted: z.boolean().default(false),
        deposed_key: z.string().optional(),
      }),
    )
    .default([]),
  get child_modules() {
    return z.array(shownModule).optional();
  },
});
const shownState = z.object({ values: z.object({ root_module: shownModule }).optional() });

export function readInstances(document: Json, file: string): TerraformInstance[] {
  const refuse = (message: string): InputError => new InputError([{ path: [], message, file }]);
  const has = (name: string): boolean => member(document, name) !== undefined;
  const parse = <T>(schema: z.ZodType<T>): T => {
    const parsed = schema.safeParse(document);
    if (parsed.success) return parsed.data;
    throw new InputError(schemaProblems(parsed.error.issues).map((problem) => ({ ...problem, file })));
  };
  if (has("planned_values")) throw refuse("is a plan. Run `terraform show -json` without a plan file");
  if (has("encrypted_data")) throw refuse("is encrypted. Import the output of `tofu show -json` instead");
  if (has("version")) return fromStateFile(parse(stateFile));
  if (!has("format_version"))
    throw refuse("is neither a Terraform state file nor the output of `terraform show -json`");
  const root = parse(shownState).values?.root_module;
  return root ? fromShownModule(root) : [];
}

function fromStateFile({ resources }: z.infer<typeof stateFile>): TerraformInstance[] {
  return resources.flatMap((resource) =>
    resource.instances.map((instance) => ({
      ...addressesOf(resource.module, resource, instance.index_key),
      schemaVersion: instance.schema_version,
      attributes: Object.fromEntries(
        Object.entries(instance.attributes).map(([name, value]) => [name, untyped(name, value)]),
      ),
      sensitive: (instance.sensitive_attributes ?? []).map(markedPath),
      dependencies: instance.dependencies.map(withoutKeys),
      tainted: instance.status === "tainted",
      deposed: instance.deposed !== undefined,
      providerData: instance.private,
    })),
  );
}

const DYNAMIC_ATTRIBUTES = ["body", "response_export_values", "replace_triggers_external_values"];

/** A state file writes an attribute of no fixed type as `{value, type}`. */
function untyped(name: string, value: Json): Json {
  return DYNAMIC_ATTRIBUTES.includes(name) && isObject(value) && "type" in value ? (value.value ?? null) : value;
}

/** A set's items are named by their whole value, so a mark inside a set covers the set. */
function markedPath(steps: { value: string | number | { value?: unknown } }[]): Path {
  const path = steps.map(({ value }) => (typeof value === "object" ? value.value : value));
  const end = path.findIndex((item) => typeof item !== "string" && typeof item !== "number");
  return (end < 0 ? path : path.slice(0, end)) as Path;
}

function fromShownModule(module: z.infer<typeof shownModule>): TerraformInstance[] {
  const own = module.resources.map((resource) => ({
    ...addressesOf(module.address, resource, resource.index),
    schemaVersion: resource.schema_version,
    attributes: resource.values,
    sensitive: pathsWhere(resource.sensitive_values ?? null, (mark) => mark === true),
    dependencies: resource.depends_on.map(withoutKeys),
    tainted: resource.tainted,
    deposed: resource.deposed_key !== undefined,
  }));
  return [...own, ...(module.child_modules ?? []).flatMap(fromShownModule)];
}

export function pathsWhere(value: Json, test: (leaf: Json) => boolean, path: Path = []): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => pathsWhere(item, test, [...path, i]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => pathsWhere(item, test, [...path, key]));
  return test(value) ? [path] : [];
}

const INSTANCE_KEY = /\[(?:"((?:[^"\\]|\\.)*)"|(\d+))\]/g;

function withoutKeys(address: string): string {
  return address.replace(INSTANCE_KEY, "");
}

function addressesOf(
  module: string,
  { mode, type, name }: { mode: string; type: string; name: string },
  key: string | number | undefined,
): Pick<TerraformInstance, "address" | "block" | "names" | "keys" | "mode" | "type"> {
  const local = `${module === "" ? "" : `${module}.`}${mode === "data" ? "data." : ""}${type}.${name}`;
  const moduleNames = withoutKeys(module)
    .split(".")
    .filter((_, i) => i % 2 === 1);
  const moduleKeys = Array.from(module.matchAll(INSTANCE_KEY), ([, text, number]) => text ?? number ?? "");
  return {
    address: key === undefined ? local : `${local}[${JSON.stringify(key)}]`,
    block: withoutKeys(local),
    names: [...moduleNames, name],
    keys: key === undefined ? moduleKeys : [...moduleKeys, String(key)],
    mode,
    type,
  };
}
