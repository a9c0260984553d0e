// What the HTTP API takes, apart from stacks and resource messages, which `shared/stack/` validates.
import { z } from "zod";

const item = z.string().regex(/\S/, "cannot be empty");

/** Leaving it out means everything, so an empty one, as from an unset variable, must not pass for that. */
const selection = z.array(item).min(1, "is empty; name at least one, or leave it out to mean all");

/** Members that may stand beside a stack's own in the body of plan and apply. */
export const runOptions = z.object({
  target: selection.optional().describe("Keys or globs; what they depend on comes too"),
  replace: z.array(item).optional().describe("Keys or globs to replace even if unchanged"),
  allow_data_loss: z.array(item).optional().describe("Keys or globs that may lose data"),
  destroy: z.boolean().optional().describe("Remove everything in the stack; only its name is needed"),
});
export type RunOptions = z.infer<typeof runOptions>;

export const savedPlanInput = z.strictObject({
  plan_id: z.string(),
  allow_data_loss: runOptions.shape.allow_data_loss,
  values: z
    .record(z.string(), z.json())
    .optional()
    .describe("The sensitive values that the plan lists in missing_values"),
});
export type SavedPlanInput = z.infer<typeof savedPlanInput>;

export const driftInput = z.strictObject({
  repair: z.boolean().optional().describe("True repairs all drift and false none; by default on_drift decides"),
  target: runOptions.shape.target,
});
export type DriftInput = z.infer<typeof driftInput>;

export const discoverInput = z.strictObject({
  endpoint: item.describe("A parent_id"),
  types: selection.optional().describe("By default, every type that the host's service can list"),
  name: item.optional().describe("A glob"),
  label: z.string().optional().describe("A glob; the empty string is no label"),
});
export type DiscoverInput = z.infer<typeof discoverInput>;

export const restorePartInput = z.strictObject({ sealed: item.describe("The next piece of a backup's sealed text") });

const forPeople = z.unknown().optional().describe("Not read; an export may be sent back as it is");

export const restoreInput = z.strictObject({
  sealed: item.describe("The backup's sealed text, or with parts, the end of it"),
  parts: z.array(item).optional().describe("The ids of the pieces that come before sealed, in order"),
  format: forPeople,
  stack: forPeople,
  exported_at: forPeople,
  declarations: forPeople,
  state: forPeople,
});
export type RestoreInput = Pick<z.infer<typeof restoreInput>, "sealed">;

export const noInput = z.strictObject({});

const seconds = z
  .string()
  .regex(/^\d+(\.\d+)?$/, "must be a number of seconds")
  .transform(Number);
const wholeNumber = z
  .string()
  .regex(/^-?\d+$/, "must be a whole number")
  .transform(Number);

export const followQuery = z.strictObject({
  wait: seconds.pipe(z.number().min(0)).optional().describe("Seconds to wait for the run to end; over 20 counts as 20"),
  after: wholeNumber
    .pipe(z.number())
    .optional()
    .describe("With wait: answer as soon as the run's revision is above this"),
});
export type FollowQuery = z.infer<typeof followQuery>;

export const resourceQuery = z.strictObject({ key: item.describe("The resource's key in the stack") });
export type ResourceQuery = z.infer<typeof resourceQuery>;

export const outputsQuery = z.strictObject({
  reveal: z
    .stringbool({ truthy: ["true"], falsy: ["false"] })
    .optional()
    .describe("Show secrets; needs the full key"),
});
export type OutputsQuery = z.infer<typeof outputsQuery>;
