// Runs as callers see them: submitted, followed, cancelled, and kept as records once they end.
import { setTimeout as delay } from "node:timers/promises";
import { digest, randomId } from "../../core/ids.ts";
import { QUEUES } from "../../core/names.ts";
import { atMost, RETENTION, SECOND } from "../../core/time.ts";
import { currentTrace } from "../../core/tracing.ts";
import type { Run } from "../../model/run.ts";
import type { RowKey } from "../../storage/table.ts";
import type { Engine } from "../engine.ts";
import { announce } from "../outcomes/events.ts";
import { ACTORS } from "../runtime/behaviour.ts";
import type { Invocation } from "../runtime/runner.ts";
import { Inventory } from "../stack/inventory.ts";
import { itemsOf, RUNS, type Instruction, type RequestStamp, type StackMail, type Submission } from "../stack/state.ts";
import { queuedRun, showRun } from "../stack/views.ts";
import { outlastSecond, wholeSecond } from "./queue-time.ts";

const POLL_MS = 250;

/** Written when a run is submitted, to say where it is, and again with its outcome. */
export interface RunRecord {
  view: Run;
  /** Of a request: what it asked for and its first place in the order, so that a repeat is known as one. */
  fingerprint?: string;
  stamp?: RequestStamp;
}

function keyOf(id: string): RowKey {
  const rowKey = digest(id);
  return { partitionKey: `runs-${rowKey.slice(0, 1)}`, rowKey };
}

export function newSubmission(about: Partial<Submission> = {}): Submission {
  return { id: randomId(), createdAt: Date.now(), trace: currentTrace(), ...about };
}

export function readRun({ records }: Engine, id: string): Promise<RunRecord | undefined> {
  return records.get<RunRecord>(keyOf(id));
}

/** Returns the record that was there first, if any. */
export function createRun({ records }: Engine, record: RunRecord): Promise<RunRecord | undefined> {
  return records.create(keyOf(record.view.id), record, Date.now() + RETENTION.run);
}

export async function recordEnd(
  engine: Engine,
  view: Run,
  { fingerprint, news }: { fingerprint?: string; news?: boolean },
): Promise<void> {
  await engine.records.put(keyOf(view.id), { view, fingerprint } satisfies RunRecord, Date.now() + RETENTION.run);
  await announce(engine, view, news === true);
}

export function sendToStack(
  { runner }: Engine,
  stack: string,
  mail: StackMail,
  invocation?: Invocation,
): Promise<void> {
  return runner.post(ACTORS.stack(stack), mail, invocation);
}

/** Submitting the same id again gives the first run. */
export async function submitRun(
  engine: Engine,
  stack: string,
  submission: Submission,
  order: Exclude<Instruction, { kind: "plan" | "request" }>,
): Promise<Run> {
  const view = queuedRun(stack, order.kind, submission);
  const [first, waiting] = await Promise.all([
    createRun(engine, { view }),
    order.kind === "apply" || order.kind === "destroy" ? engine.queues.length(QUEUES.requests) : undefined,
    engine.alarms.guard(ACTORS.stack(stack)),
  ]);
  if (first?.view.done === true) return first.view;
  // Requests that are waiting may be from this very second. Then all of that second counts as before this run.
  const second = wholeSecond(submission.createdAt);
  const cutoff = waiting === undefined ? undefined : second + (waiting > 0 ? SECOND : 0);
  await sendToStack(engine, stack, { kind: "submit", submission: { ...submission, cutoff }, order });
  if (waiting) await outlastSecond(second);
  return first?.view ?? view;
}

/** Tells the endpoints too, so that they stop without waiting for the stack's turn. */
export async function cancelRun(engine: Engine, { id, stack }: Run): Promise<void> {
  const cancellation = { kind: "cancel", run: id } as const;
  const [{ state }] = await Promise.all([
    engine.partitions.snapshot(ACTORS.stack(stack)),
    sendToStack(engine, stack, cancellation),
  ]);
  const endpoints = new Set([...state.all(itemsOf(id)).values()].flatMap(({ at }) => at ?? []));
  await Promise.all([...endpoints].map((endpoint) => engine.runner.post(ACTORS.endpoint(endpoint), cancellation)));
}

/** Answers once the run is done, or its revision is above `after`, or `waitMs` have passed. */
export async function followRun(engine: Engine, id: string, waitMs = 0, after = Infinity): Promise<Run | undefined> {
  const { partitions } = engine;
  const until = Date.now() + waitMs;
  let record = await readRun(engine, id);
  // A request has no record while its message is still in the queue.
  for (let pause = 25; record === undefined && Date.now() < until && !engine.runner.draining; pause *= 2) {
    await delay(Math.min(pause, POLL_MS));
    record = await readRun(engine, id);
  }
  if (record === undefined || record.view.done) return record?.view;
  const { stack } = record.view;
  const actor = ACTORS.stack(stack);
  for (;;) {
    let changed = (): void => undefined;
    const change = new Promise<void>((resolve) => partitions.changes.once(actor, (changed = resolve)));
    try {
      const { state } = await partitions.snapshot(actor);
      const run = state.get(RUNS, id);
      // A run is recorded before it leaves the state, so one that is in neither has not begun.
      if (run === undefined) record = (await readRun(engine, id)) ?? record;
      const done = run === undefined ? record.view.done : run.ended !== undefined;
      if (done || (run?.revision ?? 0) > after || Date.now() >= until || engine.runner.draining) {
        return run === undefined ? record.view : showRun(new Inventory(stack, state), run);
      }
      await atMost(Math.min(POLL_MS, until - Date.now()), change);
    } finally {
      partitions.changes.off(actor, changed);
    }
  }
}
