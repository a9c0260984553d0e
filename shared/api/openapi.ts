// The HTTP API as an OpenAPI 3.1 document. Every schema comes from the validator or view that the API itself uses.
import { z } from "zod";
import type { JsonObject } from "../core/json.ts";
import { messageSchema, stackSchema } from "../language/compile/json-schema.ts";
import { discoverInput, driftInput, runOptions } from "../model/options.ts";
import { changeSchema, fieldDiffSchema, planSchema } from "../model/plan.ts";
import { failureSchema, runSchema, runSummarySchema } from "../model/run.ts";
import {
  diagnosisSchema,
  discoverySchema,
  resourceSchema,
  stackExportSchema,
  stackListSchema,
  stackStateSchema,
} from "../model/status.ts";
import { typeDescription } from "../services/catalogue/description.ts";
import {
  followQuery,
  noInput,
  outputsQuery,
  resourceQuery,
  restoreInput,
  restorePartInput,
  savedPlanInput,
} from "./inputs.ts";
import { healthSchema, planListSchema, problemSchema, runListSchema } from "./views.ts";

const VIEWS = {
  Plan: planSchema,
  Change: changeSchema,
  FieldDiff: fieldDiffSchema,
  Failure: failureSchema,
  PlanList: planListSchema,
  Run: runSchema,
  RunSummary: runSummarySchema,
  RunList: runListSchema,
  StackList: stackListSchema,
  StackState: stackStateSchema,
  Resource: resourceSchema,
  Outputs: runSchema.pick({ outputs: true }),
  StackExport: stackExportSchema,
  RestorePart: z.object({ id: z.string() }),
  Discovery: discoverySchema,
  TypeList: z.object({ types: z.array(typeDescription) }),
  Diagnosis: diagnosisSchema,
  Health: healthSchema,
  Problem: problemSchema,
};

const BODIES = {
  Stack: stackSchema.extend(runOptions.shape),
  SavedPlan: savedPlanInput,
  ResourceMessage: messageSchema,
  DriftInput: driftInput,
  RestoreInput: restoreInput,
  RestorePartInput: restorePartInput,
  DiscoverInput: discoverInput,
};

interface Route {
  /** Method and path. */
  call: string;
  summary: string;
  takes?: (keyof typeof BODIES)[];
  query?: z.ZodObject;
  /** The view in a 200 answer, and in a 202 one, which has none while a plan is being made. */
  ok?: keyof typeof VIEWS;
  accepted?: keyof typeof VIEWS | true;
  withoutKey?: true;
}

const ROUTES: Record<string, Route> = {
  plan: { call: "post /api/plan", summary: "Plan a stack", takes: ["Stack"], ok: "Plan", accepted: true },
  getPlan: { call: "get /api/plans/{id}", summary: "A saved plan", ok: "Plan", accepted: true },
  apply: {
    call: "post /api/apply",
    summary: "Apply a stack or a saved plan",
    takes: ["Stack", "SavedPlan"],
    accepted: "Run",
  },
  getRun: { call: "get /api/runs/{id}", summary: "A run", query: followQuery, ok: "Run" },
  cancel: { call: "post /api/runs/{id}/cancel", summary: "Cancel a run", query: followQuery, accepted: "Run" },
  request: { call: "post /api/requests", summary: "Change one resource", takes: ["ResourceMessage"], accepted: "Run" },
  getRequest: {
    call: "get /api/requests/{request_id}",
    summary: "A message's outcome",
    query: followQuery,
    ok: "Run",
  },
  listStacks: { call: "get /api/stacks", summary: "All stacks", ok: "StackList" },
  getStack: { call: "get /api/stacks/{stack}", summary: "A stack and its resources", ok: "StackState" },
  getResource: {
    call: "get /api/stacks/{stack}/resource",
    summary: "One resource",
    query: resourceQuery,
    ok: "Resource",
  },
  getOutputs: {
    call: "get /api/stacks/{stack}/outputs",
    summary: "Outputs",
    query: outputsQuery,
    ok: "Outputs",
  },
  listRuns: { call: "get /api/stacks/{stack}/runs", summary: "Runs, newest first", ok: "RunList" },
  listPlans: { call: "get /api/stacks/{stack}/plans", summary: "Plans not yet applied", ok: "PlanList" },
  drift: { call: "post /api/stacks/{stack}/drift", summary: "Check for drift", takes: ["DriftInput"], accepted: "Run" },
  export: { call: "get /api/stacks/{stack}/export", summary: "A backup", ok: "StackExport" },
  restore: {
    call: "post /api/stacks/{stack}/restore",
    summary: "Restore a backup",
    takes: ["RestoreInput"],
    accepted: "Run",
  },
  restorePart: {
    call: "post /api/stacks/{stack}/restore/parts",
    summary: "Keep a piece of a backup that is too large for one request",
    takes: ["RestorePartInput"],
    ok: "RestorePart",
  },
  discover: {
    call: "post /api/discover",
    summary: "What an endpoint holds",
    takes: ["DiscoverInput"],
    ok: "Discovery",
  },
  listTypes: { call: "get /api/types", summary: "The resource types", ok: "TypeList" },
  doctor: { call: "get /api/doctor", summary: "Check storage, keys and access", ok: "Diagnosis" },
  health: { call: "get /api/health", summary: "Whether the service is up", ok: "Health", withoutKey: true },
};

const COMPONENTS = "#/components/schemas/";

function content(mediaTypes: string[], names: string[]): object {
  const references = names.map((name) => ({ $ref: COMPONENTS + name }));
  const schema = references.length === 1 ? references[0] : { anyOf: references };
  return Object.fromEntries(mediaTypes.map((mediaType) => [mediaType, { schema }]));
}

function operationOf(operationId: string, route: Route): object {
  const { call, summary, takes, query = noInput, ok, accepted, withoutKey } = route;
  const json = ["application/json"];
  const inPath = Array.from(call.matchAll(/\{(\w+)\}/g), ([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = z.toJSONSchema(query);
  const inQuery = Object.entries(properties).map(([name, property]) => {
    const { description, ...schema } = property as z.core.JSONSchema.BaseSchema;
    return { name, in: "query", required: required.includes(name), description, schema };
  });
  return {
    operationId,
    summary,
    security: withoutKey && [],
    parameters: [...inPath, ...inQuery],
    requestBody: takes && {
      required: !takes.includes("DriftInput"),
      content: content(takes.includes("Stack") ? [...json, "application/yaml"] : json, takes),
    },
    responses: {
      200: ok && { description: summary, content: content(json, [ok]) },
      202: accepted && {
        description: "Accepted, and not yet done",
        headers: { Location: { description: "Where to ask for the outcome", schema: { type: "string" } } },
        content: accepted === true ? undefined : content(json, [accepted]),
      },
      default: { description: "What went wrong", content: content(["application/problem+json"], ["Problem"]) },
    },
  };
}

/** Converts them all as one document, so that what they share is written once, and takes its definitions. */
function componentSchemas(): JsonObject {
  const named = Object.entries({ ...VIEWS, ...BODIES });
  const metadata = z.registry<{ id?: string }>();
  const ids = new Map<unknown, string>(named.map(([id, schema]) => [schema, id]));
  metadata.get = (schema) => ({ ...z.globalRegistry.get(schema), ...(ids.has(schema) && { id: ids.get(schema) }) });
  const { $defs } = z.toJSONSchema(z.object(Object.fromEntries(named)), { io: "input", metadata });
  return JSON.parse(
    JSON.stringify($defs).replaceAll("#/$defs/", COMPONENTS).replaceAll("__schema", "Json"),
  ) as JsonObject;
}

export function openApiDocument(): JsonObject {
  const paths: Record<string, object> = {};
  for (const [operationId, route] of Object.entries(ROUTES)) {
    const [method = "", path = ""] = route.call.split(" ");
    paths[path] = { ...paths[path], [method]: operationOf(operationId, route) };
  }
  const document = {
    openapi: "3.1.0",
    info: { title: "Trimtab", version: "1" },
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: "apiKey", in: "header", name: "x-functions-key" } },
      schemas: componentSchemas(),
    },
  };
  // The round trip drops the members that are undefined.
  return JSON.parse(JSON.stringify(document)) as JsonObject;
}
