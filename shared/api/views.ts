// Every answer of the HTTP API. Secrets are masked before a value takes one of these shapes.
import { z } from "zod";

const time = z.iso.datetime();
const json = z.json();

export const action = z.enum([
  "create",
  "update",
  "replace",
  "delete",
  "release",
  "adopt",
  "record",
  "none",
  "conflict",
  "unknown",
]);
export type Action = z.infer<typeof action>;

export const fieldDiff = z.object({
  path: z.string(),
  before: json.optional().describe("What the service has; left out if the member is missing"),
  after: json.optional().describe("What is declared; left out if the member is to go"),
  sensitive: z.literal(true).optional().describe("Secrets in before and after read (sensitive)"),
  unknown: z.literal(true).optional().describe("After is not known until apply"),
});
export type FieldDiff = z.infer<typeof fieldDiff>;

export const change = z.object({
  key: z.string(),
  id: z.string().nullable().describe("Null while it is not known until apply"),
  type: z.string(),
  label: z.string().optional(),
  action,
  reason: z.string(),
  diff: z.array(fieldDiff),
  data_loss: z.literal(true).optional().describe("Needs, or has, consent through allow_data_loss"),
});
export type Change = z.infer<typeof change>;

const outputs = z.record(z.string(), json).describe("A secret reads (sensitive)");
const summary = z.record(action, z.number());

export const plan = z.object({
  id: z.string(),
  stack: z.string(),
  summary,
  changes: z.array(change),
  outputs: outputs.describe("A value that is pending reads (known after apply)"),
  skipped: z.array(z.string()).describe("Keys that target left out"),
  destroy: z.boolean(),
  missing_values: z
    .array(z.string())
    .optional()
    .describe("Sensitive values that it was made without; give them in values when it is applied"),
  created_at: time,
  expires_at: time,
  applied_by: z.string().optional().describe("The run that applied it"),
});
export type Plan = z.infer<typeof plan>;

export const planSummary = plan.pick({ id: true, stack: true, summary: true, created_at: true, expires_at: true });
export type PlanSummary = z.infer<typeof planSummary>;

export const failure = z.object({
  message: z.string(),
  code: z.string().optional(),
  next: z.string().optional().describe("What to do about it"),
});
export type Failure = z.infer<typeof failure>;

export const phase = z.enum(["check", "put", "poll", "readback", "delete"]);
export type Phase = z.infer<typeof phase>;

export const runResource = change.extend({
  status: z.enum(["pending", "running", "waiting", "succeeded", "failed", "skipped"]),
  phase: phase.optional(),
  waiting: z.object({ reason: z.string(), until: time.optional() }).optional(),
  error: failure.optional(),
  notes: z.array(z.string()).optional().describe("Such as a declared field that the service dropped or altered"),
  timeline: z.array(z.object({ phase, at: time })).describe("When each phase began"),
  ended_at: time.optional(),
});
export type RunResource = z.infer<typeof runResource>;

export const runStatus = z.enum(["queued", "running", "succeeded", "failed", "cancelled", "rejected", "superseded"]);
export type RunStatus = z.infer<typeof runStatus>;

export const runSummary = z.object({
  id: z.string(),
  stack: z.string(),
  kind: z.enum(["apply", "destroy", "request", "drift", "repair", "restore"]),
  status: runStatus,
  done: z.boolean(),
  request_id: z.string().optional(),
  plan_id: z.string().optional(),
  summary: summary.describe("In a drift run, what repair would do"),
  counts: z.record(runResource.shape.status, z.number()),
  error: failure.optional(),
  created_at: time,
  ended_at: time.optional(),
});
export type RunSummary = z.infer<typeof runSummary>;

export const run = runSummary.extend({
  revision: z.number().describe("Pass as after, with wait, to be answered when something has changed"),
  resources: z.array(runResource).describe("Resources that needed nothing are only counted"),
  skipped: z.array(z.string()).describe("Keys that target left out"),
  outputs,
});
export type Run = z.infer<typeof run>;

export const resourceStatus = z.enum(["in_sync", "drifted", "changing", "failed", "unknown"]);
export type ResourceStatus = z.infer<typeof resourceStatus>;

export const resourceSummary = z.object({
  key: z.string(),
  id: z.string(),
  type: z.string(),
  label: z.string().optional(),
  origin: z.enum(["file", "message"]),
  status: resourceStatus,
  reason: z.string().optional(),
  drift: z.array(fieldDiff).optional(),
  depends_on: z.array(z.string()).describe("Keys, or the name of a for_each resource, meaning all its instances"),
});
export type ResourceSummary = z.infer<typeof resourceSummary>;

export const historyItem = z.object({
  at: time,
  action: z.union([action, z.literal("drift")]),
  run_id: z.string(),
  request_id: z.string().optional(),
  fields: z.array(z.string()),
  error: z.string().optional(),
});
export type HistoryItem = z.infer<typeof historyItem>;

export const resource = resourceSummary.extend({
  declared: json,
  live: json.describe("As of the last read; null if it was gone"),
  output: json,
  on_drift: z.enum(["report", "repair"]),
  locks: z.array(z.object({ name: z.string(), held: z.boolean() })),
  error: failure.optional(),
  history: z.array(historyItem).describe("Newest first"),
});
export type Resource = z.infer<typeof resource>;

export const stackSummary = z.object({
  stack: z.string(),
  counts: z.record(resourceStatus, z.number()),
  last_sweep: time.optional(),
  last_run: runSummary.optional(),
});
export type StackSummary = z.infer<typeof stackSummary>;

export const stackList = z.object({ stacks: z.array(stackSummary) });
export type StackList = z.infer<typeof stackList>;

export const stackState = stackSummary.extend({ resources: z.array(resourceSummary), outputs });
export type StackState = z.infer<typeof stackState>;

export const runList = z.object({ runs: z.array(runSummary) });
export type RunList = z.infer<typeof runList>;

export const planList = z.object({ plans: z.array(planSummary) });
export type PlanList = z.infer<typeof planList>;

export const stackExport = z.object({
  format: z.number(),
  stack: z.string(),
  exported_at: time,
  declarations: json.describe("A stack file of what is managed, with references worked out and secrets left out"),
  state: z.array(resource),
  sealed: z.string().describe("The whole state, sealed with the state key; restore reads only this"),
});
export type StackExport = z.infer<typeof stackExport>;

export const discovery = z.object({
  resources: z.array(
    z.object({
      type: z.string().describe("With its API version"),
      parent_id: z.string(),
      name: z.string(),
      label: z.string().optional(),
      body: json.describe("In write shape, without secrets or members that the service sets"),
      secret_paths: z.array(z.array(z.union([z.string(), z.number()]))).describe("What was left out of body"),
      owner: z.string().optional().describe("The stack that already manages it"),
    }),
  ),
});
export type Discovery = z.infer<typeof discovery>;

export const diagnosis = z.object({
  ok: z.boolean(),
  checks: z.array(z.object({ name: z.string(), ok: z.boolean(), detail: z.string(), next: z.string().optional() })),
});
export type Diagnosis = z.infer<typeof diagnosis>;

export const health = z.object({ status: z.enum(["ok", "unavailable"]) });
export type Health = z.infer<typeof health>;

export const problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  problems: z
    .array(
      z.object({
        path: z.array(z.union([z.string(), z.number()])),
        message: z.string(),
        line: z.number().optional(),
        column: z.number().optional(),
      }),
    )
    .optional(),
});
export type Problem = z.infer<typeof problem>;
