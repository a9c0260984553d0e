// Saved plans: made without a lease, kept for seven days, applied once.
import { digest, randomId } from "../../core/ids.ts";
import { DAY, RETENTION } from "../../core/time.ts";
import type { Plan, PlanSummary } from "../../model/plan.ts";
import type { Failure, Run } from "../../model/run.ts";
import type { RowKey } from "../../storage/table.ts";
import type { Engine } from "../engine.ts";
import { ACTORS } from "../runtime/behaviour.ts";
import { Inventory } from "../stack/inventory.ts";
import { LiveReads } from "../stack/planner/live-reads.ts";
import { fingerprintsOf, planStack, showPlan, type Planned } from "../stack/planner/plan.ts";
import { RUNS, type ApplyInstruction } from "../stack/state.ts";
import { newSubmission, readRun, sendToStack, submitRun } from "./runs.ts";

const LISTED_PLANS = 25;
const PLAN_ID = /^([\w.-]{1,100})~([0-9a-f]{32})$/;

export type PlanRecord =
  { state: "pending" } | { state: "failed"; error: Failure } | { state: "ready"; view: Plan; order: ApplyInstruction };

/** Sorts newest first. */
function newPlanId(stack: string): string {
  return `${stack}~${(2 ** 48 - 1 - Date.now()).toString(16)}${randomId().slice(12)}`;
}

function keyOf(id: string): RowKey | undefined {
  const [, stack, rowKey] = PLAN_ID.exec(id) ?? [];
  return rowKey === undefined ? undefined : { partitionKey: `plans-${String(stack)}`, rowKey };
}

/** The record outlasts the plan by a day, so that a late apply is told why it is refused. */
function store({ records }: Engine, id: string, record: PlanRecord, summary?: PlanSummary): Promise<void> {
  return records.put(
    keyOf(id) as RowKey,
    record,
    Date.now() + RETENTION.plan + DAY,
    summary && JSON.stringify(summary),
  );
}

const runIdOf = (planId: string): string => digest(`plan ${planId}`);

export async function openInventory({ partitions }: Engine, stack: string): Promise<Inventory> {
  return new Inventory(stack, (await partitions.snapshot(ACTORS.stack(stack))).state);
}

/** Whether anything was ever applied under this name, or is about to be. */
export async function isKnownStack(engine: Engine, stack: string): Promise<boolean> {
  // Mail is looked at first, since it turns into state.
  const { mail } = await engine.partitions.headAndMail(ACTORS.stack(stack));
  const book = await openInventory(engine, stack);
  return mail.length > 0 || book.meta.exists !== undefined || book.state.all(RUNS).size > 0;
}

export async function savePlan(
  engine: Engine,
  book: Inventory,
  id: string,
  asked: ApplyInstruction,
  planned: Planned,
): Promise<Plan> {
  const view = showPlan(id, book.name, asked, planned);
  const { stack, protections, options, hideSecrets, withhold, awaiting } = asked;
  const order = {
    stack,
    protections,
    options,
    hideSecrets,
    withhold,
    awaiting,
    fingerprints: fingerprintsOf(book, stack, planned.steps),
  };
  const { summary, created_at, expires_at } = view;
  await store(engine, id, { state: "ready", view, order }, { id, stack: book.name, summary, created_at, expires_at });
  return view;
}

export function failPlan(engine: Engine, id: string, error: Failure): Promise<void> {
  return store(engine, id, { state: "failed", error });
}

/** Returns the plan, or only its id if an endpoint has asked for a wait; the stack's actor then finishes it. */
export async function makePlan(engine: Engine, stack: string, order: ApplyInstruction): Promise<Plan | string> {
  const id = newPlanId(stack);
  const submission = newSubmission({ id });
  const book = await openInventory(engine, stack);
  const reads = new LiveReads(engine);
  const planned = await planStack(book, engine.catalogue, reads, order);
  const retryAt = reads.retryAt(0, submission.createdAt);
  if (retryAt === undefined) return savePlan(engine, book, id, order, planned);
  await store(engine, id, { state: "pending" });
  await sendToStack(engine, stack, {
    kind: "submit",
    submission,
    order: { ...order, kind: "plan", seen: [...reads.seen], retryAt },
  });
  return id;
}

export async function readPlan({ records }: Engine, id: string): Promise<PlanRecord | undefined> {
  const key = keyOf(id);
  return key && records.get<PlanRecord>(key);
}

export async function runOfPlan(engine: Engine, id: string): Promise<Run | undefined> {
  return (await readRun(engine, runIdOf(id)))?.view;
}

export function applyPlan(
  engine: Engine,
  { id, stack }: Plan,
  saved: ApplyInstruction,
  allowDataLoss: string[] = [],
): Promise<Run> {
  const options = { ...saved.options, allow_data_loss: [...(saved.options.allow_data_loss ?? []), ...allowDataLoss] };
  const submission = newSubmission({ id: runIdOf(id), planId: id });
  return submitRun(engine, stack, submission, { ...saved, options, kind: options.destroy ? "destroy" : "apply" });
}

/** The newest plans that could still be applied. */
export async function listPlans(engine: Engine, stack: string): Promise<PlanSummary[]> {
  const labels = await engine.records.labels(`plans-${stack}`, LISTED_PLANS);
  const plans = labels.filter((label) => label !== "").map((label) => JSON.parse(label) as PlanSummary);
  const runs = await Promise.all(plans.map(({ id }) => runOfPlan(engine, id)));
  return plans.filter((plan, i) => runs[i] === undefined && Date.parse(plan.expires_at) > Date.now());
}
