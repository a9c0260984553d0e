// Starts the runs that begin by reading the services. Reads that fail for the moment wait on the durable timer.
import { SECOND } from "../../../core/time.ts";
import { savePlan } from "../../outcomes/plan-records.ts";
import { createRun } from "../../outcomes/run-records.ts";
import type { Needs } from "../../parts.ts";
import { seenBy, type ApplyInstruction, type AwaitingReads, type Instruction } from "../active-run.ts";
import { LiveReads, type ReadDependencies } from "../planner/live-reads.ts";
import { liveSecrets } from "../planner/live-secrets.ts";
import { planStack, type Planned } from "../planner/plan.ts";
import { noteRunSecrets } from "../planner/scrub-plan.ts";
import { rememberSecrets, secretsLookedUp, valuesLeaving } from "../remembered-secrets.ts";
import { queuedRun } from "../report/runs.ts";
import type { RunContext } from "../run-context.ts";
import type { Workload } from "../run/workload.ts";
import { startApply } from "./apply.ts";
import { checkDrift, startDrift } from "./drift.ts";
import { noteUnmended } from "./note-unmended.ts";

/**
 * The stack's other work waits while it reads, so a silent endpoint is soon given up on. A plain apply hands those
 * reads to the endpoint's own tasks; the other runs try again, three times as patiently.
 */
const PATIENCE = 3 * SECOND;

export type StartDependencies = ReadDependencies & Needs<"catalogue" | "records">;

type ReadingInstruction = Exclude<Instruction, { kind: "request" | "restore" }>;

/** Changes with every change that a run makes to the stack's records. */
function editsIn({ inventory }: RunContext): number {
  return inventory.entries().reduce((sum, entry) => sum + entry.edits + 1, 0);
}

/** One round of a run's reads, which carries on from the rounds before it. */
class Round {
  readonly reads: LiveReads;
  readonly #context: RunContext;
  readonly #earlier: AwaitingReads | undefined;
  readonly #knownBefore: number;

  constructor(parts: ReadDependencies, context: RunContext, instruction: ReadingInstruction) {
    const { stage, id } = context.run;
    this.#context = context;
    this.#earlier = stage.name === "reading" ? stage : undefined;
    const isPlan = instruction.kind === "plan";
    const seen = [...(isPlan ? instruction.seen : []), ...context.inventory.state.all(seenBy(id))];
    // What was read before another run changed the stack no longer holds. A plan is checked again when it is applied.
    const stillHolds = isPlan || this.#earlier?.edits === editsIn(context);
    const patience = PATIENCE * 3 ** Math.min(this.#earlier?.fruitless ?? 0, 2);
    this.reads = new LiveReads(parts, stillHolds ? seen : [], patience);
    this.#knownBefore = this.reads.seen.size;
  }

  /** Returns whether some reads are worth another round. If so, the run is set to wait for it. */
  waitIfUnfinished(): boolean {
    const context = this.#context;
    const { state } = context.inventory;
    const { fruitless: before = 0, since = context.clock.now() } = this.#earlier ?? {};
    const fruitless = this.reads.seen.size > this.#knownBefore ? 0 : before;
    const at = this.reads.retryAt(fruitless, since);
    if (at === undefined) return false;
    for (const [name, observation] of this.reads.seen) {
      if (state.get(seenBy(context.id), name) !== observation) state.set(seenBy(context.id), name, observation);
    }
    context.update({ stage: { name: "reading", at, fruitless: fruitless + 1, since, edits: editsIn(context) } });
    return true;
  }
}

export async function startByReading(
  parts: StartDependencies,
  context: RunContext,
  instruction: ReadingInstruction,
  workload: Workload,
): Promise<void> {
  const { inventory, catalogue, run } = context;
  const round = new Round(parts, context, instruction);
  const plan = (asked: ApplyInstruction): Promise<Planned> =>
    planStack(inventory, catalogue, round.reads, asked, workload);
  const remember = (leaving: string[] = []): void => {
    const met = [...liveSecrets(inventory, catalogue, round.reads), ...secretsLookedUp(inventory.state), ...leaving];
    rememberSecrets(inventory.state, met, context.clock.now());
  };

  switch (instruction.kind) {
    case "drift":
    case "repair": {
      const checked = await checkDrift(context, round.reads, instruction, workload);
      if (round.waitIfUnfinished()) return;
      remember();
      startDrift(context, instruction, checked);
      // A sweep gets a record, by which it can be followed, only once it has something to show.
      if (run.scheduled && context.run.news)
        await createRun(parts, { view: queuedRun(inventory.name, instruction.kind, run) });
      return;
    }
    case "plan": {
      const planned = await plan(instruction);
      if (round.waitIfUnfinished()) return;
      await savePlan(parts, inventory, run.id, instruction, planned);
      context.end("succeeded");
      return;
    }
    case "apply":
    case "destroy": {
      // A saved plan is checked knowing only what it knew, and then carried out knowing everything.
      const asPlanned = await plan({ ...instruction, stack: instruction.planned ?? instruction.stack });
      const knewLess = instruction.planned !== undefined || instruction.withhold === true;
      const actual = knewLess ? await plan({ ...instruction, hideSecrets: false, withhold: false }) : asPlanned;
      if (instruction.fingerprints !== undefined && round.waitIfUnfinished()) return;
      remember(valuesLeaving(inventory.state, instruction.stack?.context));
      noteRunSecrets(context, actual.items);
      noteUnmended(context, actual.items);
      startApply(context, instruction, actual, asPlanned.items);
    }
  }
}
