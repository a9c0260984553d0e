// Runs as callers see them: submitted, followed and cancelled.
import { reachesEverything, requireStack } from "../../access/reach.ts";
import { atMost, type Clock } from "../../core/clock.ts";
import { randomId } from "../../core/ids.ts";
import { QUEUES } from "../../core/names.ts";
import { SECOND } from "../../core/time.ts";
import { currentTrace } from "../../core/tracing.ts";
import type { Run } from "../../model/run.ts";
import type { State } from "../../storage/state.ts";
import { endpointActor, stackActor } from "../mail.ts";
import { createRun, readRun, type RecordDependencies } from "../outcomes/run-records.ts";
import type { Needs } from "../parts.ts";
import { itemsOf, RUNS, type Instruction, type Submission } from "../stack/active-run.ts";
import { Inventory } from "../stack/inventory.ts";
import { queuedRun, showRun } from "../stack/report/runs.ts";
import { isDispatched } from "../stack/work-item.ts";
import { outlastSecond, wholeSecond } from "./queue-time.ts";
import { maySeeRun } from "./request-ids.ts";
import { vetCancel, vetRun, type VettingDependencies } from "./vetting.ts";

const POLL_MS = 250;
const INTAKE_PATIENCE = 10 * SECOND;

export type SubmitDependencies = RecordDependencies & VettingDependencies & Needs<"runner" | "queues" | "alarms">;
export type FollowDependencies = Needs<"caller" | "records" | "partitions" | "runner" | "clock">;

export interface SeenRun {
  run: Run;
  /** Its stack as it stands, if the run was read from there. */
  inventory?: Inventory;
}

export function newSubmission(clock: Clock, about: Partial<Submission> = {}): Submission {
  return { id: randomId(), createdAt: clock.now(), trace: currentTrace(), ...about };
}

/** The run is held to the grants of `parts.caller`. Submitting the same id again gives the first run. */
export async function submitRun(
  parts: SubmitDependencies,
  stack: string,
  submission: Submission,
  instruction: Exclude<Instruction, { kind: "plan" | "request" }>,
): Promise<Run> {
  const mandate = await vetRun(parts, stack, instruction);
  const view = queuedRun(stack, instruction.kind, submission);
  const [first, waiting] = await Promise.all([
    createRun(parts, { view }),
    ["apply", "destroy", "move"].includes(instruction.kind) ? parts.queues.length(QUEUES.requests) : undefined,
    parts.alarms.guard(stackActor(stack)),
  ]);
  if (first?.view.done === true) return first.view;
  // Requests that are waiting may be from this very second. Then all of that second counts as before this run.
  const second = wholeSecond(submission.createdAt);
  const cutoff = waiting === undefined ? undefined : second + (waiting > 0 ? SECOND : 0);
  await parts.runner.post(stackActor(stack), {
    kind: "submit",
    submission: { ...submission, cutoff, mandate },
    instruction: { ...instruction, ...("options" in instruction && { mandate }) },
  });
  if (waiting) await outlastSecond(parts.clock, second);
  return first?.view ?? view;
}

/** To a caller who may not read its stack, a run does not exist. */
async function readRunInSight(parts: Needs<"records" | "caller">, id: string): ReturnType<typeof readRun> {
  const record = await readRun(parts, id);
  return record && maySeeRun(parts.caller, record.view) ? record : undefined;
}

/** Tells the endpoints too, so that they stop without waiting for the stack's turn. Undefined if there is no such run. */
export async function cancelRun(parts: FollowDependencies & VettingDependencies, id: string): Promise<Run | undefined> {
  if (!reachesEverything(parts.caller, "apply")) {
    const seen = await followRun(parts, id);
    if (seen === undefined) return undefined;
    requireStack(parts.caller, "apply", seen.stack);
    if (seen.by !== parts.caller.name) {
      // What it is to do is known once its stack has taken it in.
      const taken = (await followRun(parts, id, INTAKE_PATIENCE, 0)) ?? seen;
      if (taken.done) return taken;
      await vetCancel(parts, taken);
    }
  }
  parts.runner.cancelledRuns.set(id, true);
  const run = await followRun(parts, id);
  if (run === undefined || run.done) return run;
  const { stack } = run;
  const cancellation = { kind: "cancel", run: id } as const;
  const [{ state }] = await Promise.all([
    parts.partitions.snapshot(stackActor(stack)),
    parts.runner.post(stackActor(stack), cancellation),
  ]);
  const endpoints = new Set(
    [...state.all(itemsOf(id)).values()].flatMap((item) => (isDispatched(item) ? item.state.endpoint : [])),
  );
  await Promise.all([...endpoints].map((endpoint) => parts.runner.post(endpointActor(endpoint), cancellation)));
  return run;
}

export async function followRun(...asked: Parameters<typeof followRunWithInventory>): Promise<Run | undefined> {
  return (await followRunWithInventory(...asked))?.run;
}

/** Answers once the run is done, or its revision is above `after`, or `waitMs` have passed. */
export async function followRunWithInventory(
  parts: FollowDependencies,
  id: string,
  waitMs = 0,
  after = Infinity,
): Promise<SeenRun | undefined> {
  const { partitions, clock } = parts;
  const until = clock.now() + waitMs;
  let record = await readRunInSight(parts, id);
  // A request has no record while its message is still in the queue.
  for (let pause = 25; record === undefined && clock.now() < until && !parts.runner.draining; pause *= 2) {
    await clock.sleep(Math.min(pause, POLL_MS));
    record = await readRunInSight(parts, id);
  }
  if (record === undefined || record.view.done) return record && { run: record.view };
  const { stack } = record.view;
  const actor = stackActor(stack);
  // While this process is the one that commits, storage has nothing newer to tell.
  let justCommitted: State | undefined;
  for (;;) {
    let changed = (): void => undefined;
    const change = new Promise<void>((resolve) => partitions.changes.once(actor, (changed = resolve)));
    try {
      const state = justCommitted ?? (await partitions.snapshot(actor)).state;
      const run = state.get(RUNS, id);
      // A run is recorded before it leaves the state, so one that is in neither has not begun.
      if (run === undefined) record = (await readRun(parts, id)) ?? record;
      const done = run === undefined ? record.view.done : run.stage.name === "ended";
      if (done || (run?.revision ?? 0) > after || clock.now() >= until || parts.runner.draining) {
        if (run === undefined) return { run: record.view };
        const inventory = new Inventory(stack, state);
        return { run: showRun(inventory, run), inventory };
      }
      justCommitted = undefined;
      const noted = change.then(() => (justCommitted = partitions.lastSeen(actor)));
      await atMost(clock, Math.min(POLL_MS, until - clock.now()), noted);
    } finally {
      partitions.changes.off(actor, changed);
    }
  }
}
