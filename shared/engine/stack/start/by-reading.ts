// Starts the runs that begin by reading the services. Reads that fail for the moment wait on the durable timer.
import { SECOND } from "../../../core/time.ts";
import type { Engine } from "../../engine.ts";
import { savePlan } from "../../commands/plans.ts";
import { createRun } from "../../commands/runs.ts";
import { seenBy, type Instruction } from "../state.ts";
import { planStack } from "../planner/plan.ts";
import { LiveReads } from "../planner/live-reads.ts";
import type { RunContext } from "../run-context.ts";
import { noteRunSecrets } from "../planner/scrub-plan.ts";
import { startApply } from "./apply.ts";
import { checkDrift, startDrift } from "./drift.ts";
import { queuedRun } from "../views.ts";
import type { Workload } from "../run/workload.ts";

/**
 * The stack's other work waits while it reads, so a silent endpoint is soon given up on. A plain apply hands those
 * reads to the endpoint's own tasks; the other runs try again, three times as patiently.
 */
const PATIENCE = 3 * SECOND;

export async function startByReading(
  engine: Engine,
  desk: RunContext,
  order: Exclude<Instruction, { kind: "request" | "restore" }>,
  workload: Workload,
): Promise<void> {
  const { book, catalogue, run } = desk;
  const { state } = book;
  const earlier = [...(order.kind === "plan" ? order.seen : []), ...state.all(seenBy(run.id))];
  const hurried = "options" in order && order.kind !== "plan" && order.fingerprints === undefined;
  // What was read before another run changed the stack no longer holds, except for a plan, which is checked when applied.
  const current = order.kind === "plan" || run.survey?.edits === editsIn(desk);
  const reads = new LiveReads(engine, current ? earlier : [], PATIENCE * 3 ** Math.min(run.survey?.fruitless ?? 0, 2));
  const known = reads.seen.size;

  const mustWait = (): boolean => {
    const { fruitless = 0, since = Date.now() } = run.survey ?? {};
    const stalled = reads.seen.size > known && run.survey !== undefined ? 0 : fruitless;
    const at = hurried ? undefined : reads.retryAt(stalled, since);
    if (at === undefined) return false;
    for (const [name, observation] of reads.seen) {
      if (state.get(seenBy(run.id), name) !== observation) state.set(seenBy(run.id), name, observation);
    }
    desk.update({ survey: { at, fruitless: stalled + 1, since, edits: editsIn(desk) } });
    return true;
  };

  if (!("options" in order)) {
    const checked = await checkDrift(desk, reads, order, workload);
    if (mustWait()) return;
    startDrift(desk, order, checked);
    // A sweep gets a record, by which it can be followed, only once it has something to show.
    if (run.scheduled && desk.run.news) await createRun(engine, { view: queuedRun(book.name, order.kind, run) });
    return;
  }
  const planned = await planStack(book, catalogue, reads, { ...order, stack: order.planned ?? order.stack }, workload);
  // A saved plan is checked knowing only what it knew, and then carried out knowing everything.
  const informed = { ...order, hideSecrets: false, withhold: false };
  const knewLess = order.kind !== "plan" && (order.planned !== undefined || order.withhold === true);
  const actual = knewLess ? await planStack(book, catalogue, reads, informed, workload) : planned;
  if (mustWait()) return;
  if (order.kind !== "plan") {
    noteRunSecrets(desk, actual.steps);
    startApply(desk, order, actual, planned.steps);
  } else {
    await savePlan(engine, book, run.id, order, planned);
    desk.end("succeeded");
  }
}

function editsIn({ book }: RunContext): number {
  return book.entries().reduce((sum, entry) => sum + entry.edits + 1, 0);
}
