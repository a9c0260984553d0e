import { z } from "zod";
import { exampleParent } from "../addresses.ts";
import type { Definition } from "./definition.ts";
import type { TypeLogic } from "../toolkit.ts";

/** What `trimtab types` and the table in the manual say about one type. */
export const typeDescription = z.object({
  name: z.string(),
  service: z.string(),
  api_version: z.string().describe("The usual version; empty where the API has none"),
  parent_id: z.string().describe("An example"),
  path: z.string().describe("Below parent_id"),
  create: z.string().nullable().describe("The verb; null where the service has no such call"),
  update: z.string().nullable(),
  delete: z.string().nullable(),
  list: z.boolean().describe("Whether `import live` finds it"),
  conditional: z.array(z.enum(["create", "update", "delete"])).describe("Writes that the service itself guards"),
  long_running: z.boolean(),
  soft_delete: z.boolean(),
  holds_data: z.string().optional().describe("What a delete destroys"),
  secret_fields: z.array(z.string()),
  immutable_fields: z.array(z.string()),
  verified: z.enum(["recorded traffic", "vendor client", "specification only", "operator's own"]),
  notes: z.string().optional(),
});
export type TypeDescription = z.infer<typeof typeDescription>;

export function describeType(
  { definition, logic }: { definition: Definition; logic: TypeLogic },
  verified: TypeDescription["verified"],
): TypeDescription {
  const { name, fields, names, api_version: apiVersion = "" } = definition;
  const verb = (call: false | { method: string; only_versions?: string[] }): string | null =>
    call && (call.only_versions?.includes(apiVersion) ?? true) ? call.method : null;
  const spell = (patterns: string[][]): string[] => patterns.map((pattern) => pattern.join("."));
  return {
    name,
    service: definition.service ?? name.replace(/\/.*/, ""),
    api_version: apiVersion,
    parent_id: exampleParent(definition),
    path: definition.path.replace("{name}", names.fixed ?? "{name}"),
    create: verb(definition.create),
    update: verb(definition.update),
    delete: verb(definition.delete),
    list: definition.list !== undefined || logic.list !== undefined,
    conditional: definition.conditional,
    long_running: definition.polling !== undefined || logic.poll !== undefined,
    soft_delete: definition.soft_deletes,
    holds_data: definition.holds_data,
    secret_fields: spell(fields.secret),
    immutable_fields: spell(fields.immutable),
    verified,
    notes: definition.notes,
  };
}
