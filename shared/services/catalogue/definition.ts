// A type as data. Built-in types and the operator's files go through this one schema; docs/custom-types.md explains it.
import { z } from "zod";
import { messageOf } from "../../core/problems.ts";

function oneOrMany<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[], z.input<T> | z.input<T>[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}

/** `a.b.0`, or a list of steps where a member's name has a dot in it. */
const field = z.union([
  z
    .string()
    .min(1)
    .transform((text) => text.split(".")),
  z.array(z.string()),
]);
const fields = z.array(field).default([]);
const texts = z.record(z.string(), z.string());
const template = z.string().regex(/^(\/[^?#\s]*)?$/, "must be empty or start with /, and have no query");
const headerName = z.string().regex(/^[\w-]+$/, "must be the name of a header");
const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(source, "u");
  } catch (error) {
    context.addIssue(messageOf(error));
    return /^/;
  }
});

const hostPattern = z
  .string()
  .toLowerCase()
  .regex(/^(?:(?:\*|[a-z0-9-]+)\.)*[a-z0-9-]+(?::\d+)?$/, "must be host[:port], in which * stands for one label");
const host = z.preprocess(
  (given: string | { host: string; audience?: string; cloud?: "usgov" | "china" }) =>
    typeof given === "string" ? { host: given } : given,
  z.strictObject({ host: hostPattern, audience: z.string().optional(), cloud: z.enum(["usgov", "china"]).optional() }),
);

const source = { env: z.string().optional(), file: z.string().optional() };
const hasOneSource = ({ env, file }: CredentialSource): boolean => (env === undefined) !== (file === undefined);
const ONE_SOURCE = "needs either env or file";
export interface CredentialSource {
  env?: string;
  file?: string;
}

const auth = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("entra"), audience: z.string().min(1), role: z.string().optional() }),
  z
    .strictObject({ kind: z.literal("api_key"), header: headerName, prefix: z.string().default(""), ...source })
    .refine(hasOneSource, ONE_SOURCE),
  z.strictObject({ kind: z.literal("bearer"), ...source }).refine(hasOneSource, ONE_SOURCE),
  z.strictObject({ kind: z.literal("none") }),
]);

const method = z.enum(["GET", "PUT", "POST", "PATCH", "DELETE"]);
const call = {
  path: template.optional(),
  query: texts.optional(),
  headers: texts.optional(),
  rate: z.string().optional(),
};
const read = z.strictObject({ ...call, unwrap: field.optional() });
const write = read.extend({
  method: method.default("PUT"),
  send: z.enum(["body", "list", "merge_patch", "json_patch"]).default("body"),
  omit: z.array(z.string()).default([]),
  only_versions: z.array(z.string()).optional(),
  note: z.string().optional(),
});

const list = z.strictObject({
  ...call,
  path: template,
  items: field.default(["value"]),
  name: field.default(["name"]),
  name_is_url: z.boolean().default(false),
  next_link: field.default(["nextLink"]),
  next_token: z
    .strictObject({
      field: field.optional(),
      parameter: z.string().optional(),
      header: headerName.optional(),
      while: field.optional(),
    })
    .refine(({ field, parameter, header }) => header ?? (field && parameter), "needs field and parameter, or header")
    .optional(),
  complete: z.boolean().default(false),
  proves_absence: z.boolean().default(false),
});

const states = z.array(z.string().toLowerCase());
const polling = z.strictObject({
  style: z.enum(["operation", "resource"]),
  status: field.default(["status"]),
  running: states.default(["inprogress", "accepted", "running", "notstarted"]),
  failed: states.default(["failed", "canceled", "cancelled"]),
  gone: states.default([]),
});

const step = z.enum(["read", "find", "list", "create", "update", "delete", "poll"]);
export type RequestStep = z.output<typeof step>;

const errorClass = z.strictObject({
  status: oneOrMany(z.int()).optional(),
  code: oneOrMany(z.union([z.string(), z.number()]).transform((code) => String(code).toLowerCase())).optional(),
  message: pattern.optional(),
  on: oneOrMany(step).optional(),
  kind: z.enum(["throttled", "transient", "busy", "access", "network", "stale", "refused", "absent", "unchanged"]),
  next: z.string().optional(),
});
export type ErrorClass = z.output<typeof errorClass>;

const reference = z
  .strictObject({
    type: z.string(),
    field: field.optional(),
    where: texts.optional(),
    parameter: z.string().optional(),
  })
  .refine(({ field, parameter }) => (field === undefined) !== (parameter === undefined), "needs field or parameter");

const offState = z.strictObject({
  field,
  is: z.union([z.string(), z.number(), z.boolean()]),
  state: z.string().default("disabled"),
  at_first: z.boolean().default(false),
});

export const definitionSchema = z.strictObject({
  name: z.string().regex(/^[\w.-]+(\/[\w.-]+)*$/, "must be like Vendor.Product/things, without @version"),
  service: z.string().optional(),
  notes: z.string().optional(),
  api_version: z.string().optional(),
  version_parameter: z.union([z.string(), z.literal(false)]).default("api-version"),

  hosts: z.array(host).default([]),
  auth,
  ca: z.strictObject(source).refine(hasOneSource, ONE_SOURCE).optional(),
  headers: texts.optional(),

  parent: template.default(""),
  parent_also: z.array(template).default([]),
  path: template,
  names: z
    .strictObject({
      pattern: pattern.optional(),
      rule: z.string().optional(),
      fixed: z.string().optional(),
      ignore_case: z.boolean().default(false),
      slashes: z.boolean().default(false),
      labels: z.boolean().default(false),
      in_body: field.optional(),
    })
    .prefault({}),
  id_field: field.optional(),

  read: read
    .extend({ shape: z.record(z.string(), field).default({}), omit: z.array(z.string()).default([]) })
    .prefault({}),
  find: read.extend({ path: template }).optional(),
  list: list.optional(),
  create: z.union([z.literal(false), write]).prefault({}),
  update: z.union([z.literal(false), write]).prefault({}),
  delete: z.union([z.literal(false), z.strictObject({ ...call, method: method.default("DELETE") })]).prefault({}),
  polling: polling.optional(),

  version_field: field.optional(),
  conditional: z.array(z.enum(["create", "update", "delete"])).default([]),
  idempotency_header: headerName.optional(),
  errors: z
    .strictObject({ code: field.optional(), message: field.optional(), classes: z.array(errorClass).default([]) })
    .prefault({}),
  not_found: z
    .strictObject({
      empty: z.boolean().default(true),
      members: z.array(z.string()).optional(),
      code: pattern.optional(),
    })
    .prefault({}),
  rates: z.record(z.string(), z.number().positive()).default({}),

  defaults: z.record(z.string(), z.json()).optional(),
  service_defaults: z.array(z.strictObject({ field, value: z.json().optional() })).default([]),
  fields: z
    .strictObject({
      secret: fields,
      secret_outputs: fields,
      write_only: fields,
      read_only: fields,
      unordered: fields,
      ordered: fields,
      closed: fields,
      json: fields,
      immutable: fields,
      permanent: fields,
      returned: fields,
      watched: fields,
      text: fields,
      kept: z.array(z.string()).optional(),
      once: z.array(z.string()).default([]),
    })
    .prefault({}),
  references: z.array(reference).default([]),
  out_of_service: z.array(offState).default([]),
  valid_from: field.optional(),
  valid_until: field.optional(),
  holds_data: z.string().optional(),
  soft_deletes: z.boolean().default(false),
  versioned: z.boolean().default(false),
  expires: z.boolean().default(false),
  blocks_rebuild: z.boolean().default(false),
  undeletable_in_use: z.boolean().default(false),
});

export type DefinitionInput = z.input<typeof definitionSchema>;
export type Definition = z.output<typeof definitionSchema>;
