// Plans: made without a lease, and applied once.
import { digest } from "../../core/ids.ts";
import type { Plan, PlanSummary } from "../../model/plan.ts";
import type { Run } from "../../model/run.ts";
import { stackActor } from "../mail.ts";
import { newPlanId, recentPlans, savePlan, storePlan } from "../outcomes/plan-records.ts";
import { readRun, type RecordDependencies } from "../outcomes/run-records.ts";
import type { Needs } from "../parts.ts";
import type { ApplyInstruction } from "../stack/active-run.ts";
import { openInventory } from "../stack/inventory.ts";
import { LiveReads } from "../stack/planner/live-reads.ts";
import { planStack } from "../stack/planner/plan.ts";
import type { StartDependencies } from "../stack/start/by-reading.ts";
import { newSubmission, submitRun, type SubmitDependencies } from "./runs.ts";

const LISTED_PLANS = 25;

const runIdOf = (planId: string): string => digest(`plan ${planId}`);

/** Returns the plan, or only its id if an endpoint has asked for a wait; the stack's actor then finishes it. */
export async function makePlan(
  parts: StartDependencies,
  stack: string,
  instruction: ApplyInstruction,
): Promise<Plan | string> {
  const id = newPlanId(stack, parts.clock.now());
  const submission = newSubmission(parts.clock, { id });
  const inventory = await openInventory(parts.partitions, stack);
  const reads = new LiveReads(parts);
  const planned = await planStack(inventory, parts.catalogue, reads, instruction);
  const retryAt = reads.retryAt(0, submission.createdAt);
  if (retryAt === undefined) return savePlan(parts, inventory, id, instruction, planned);
  await storePlan(parts, id, { state: "pending" });
  await parts.runner.post(stackActor(stack), {
    kind: "submit",
    submission,
    instruction: { ...instruction, kind: "plan", seen: [...reads.seen], retryAt },
  });
  return id;
}

export async function runOfPlan(parts: Needs<"records">, id: string): Promise<Run | undefined> {
  return (await readRun(parts, runIdOf(id)))?.view;
}

export function applyPlan(
  parts: SubmitDependencies,
  { id, stack }: Plan,
  saved: ApplyInstruction,
  allowDataLoss: string[] = [],
): Promise<Run> {
  const options = { ...saved.options, allow_data_loss: [...(saved.options.allow_data_loss ?? []), ...allowDataLoss] };
  const submission = newSubmission(parts.clock, { id: runIdOf(id), planId: id });
  return submitRun(parts, stack, submission, { ...saved, options, kind: options.destroy ? "destroy" : "apply" });
}

/** The newest plans that could still be applied. */
export async function listPlans(parts: RecordDependencies, stack: string): Promise<PlanSummary[]> {
  const plans = await recentPlans(parts, stack, LISTED_PLANS);
  const runs = await Promise.all(plans.map(({ id }) => runOfPlan(parts, id)));
  return plans.filter((plan, i) => runs[i] === undefined && Date.parse(plan.expires_at) > parts.clock.now());
}
