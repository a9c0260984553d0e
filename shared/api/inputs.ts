// What the HTTP API takes, apart from stacks and resource messages, which `shared/stack/` validates.
import { z } from "zod";

/** Members that may stand beside a stack's own in the body of plan and apply. */
export const runOptions = z.object({
  target: z.array(z.string()).optional().describe("Keys or globs; what they depend on comes too"),
  replace: z.array(z.string()).optional().describe("Keys or globs to replace even if unchanged"),
  allow_data_loss: z.array(z.string()).optional().describe("Keys or globs that may lose data"),
  destroy: z.boolean().optional().describe("Remove everything in the stack; only its name is needed"),
});
export type RunOptions = z.infer<typeof runOptions>;

export const savedPlanInput = z.object({ plan_id: z.string(), allow_data_loss: runOptions.shape.allow_data_loss });
export type SavedPlanInput = z.infer<typeof savedPlanInput>;

export const driftInput = z.strictObject({
  repair: z.boolean().optional().describe("True repairs all drift and false none; by default on_drift decides"),
  target: runOptions.shape.target,
});
export type DriftInput = z.infer<typeof driftInput>;

export const discoverInput = z.strictObject({
  endpoint: z.string().describe("A parent_id"),
  types: z.array(z.string()).optional().describe("By default, every type that the host's service can list"),
  name: z.string().optional().describe("A glob"),
  label: z.string().optional().describe("A glob; the empty string is no label"),
});
export type DiscoverInput = z.infer<typeof discoverInput>;

export const restoreInput = z.object({ sealed: z.string() });
export type RestoreInput = z.infer<typeof restoreInput>;
