import { z } from "zod";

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
