// The get-after-put: success is what a read says after the write, and that read becomes the resource's baseline.
import { QUEUES } from "../../../core/names.ts";
import { backOff } from "../../../core/time.ts";
import { ServiceError, type Observation, type Present } from "../../../model/driver.ts";
import type { Verdict } from "../../../model/plan.ts";
import { timeoutOf } from "../../../model/stack.ts";
import { alterations, matchesIntent } from "../../../planning/compare/intent.ts";
import { remembered } from "../../../planning/decide/plan-resource.ts";
import { describeFailure } from "../describe-failure.ts";
import { fail } from "../giving-up.ts";
import type { ReadBackPosition, WriteStep, Written } from "../progress.ts";
import { isUnchanged, type ReadRequest } from "../requests.ts";
import { end, wait, type TaskContext, type Transition } from "../transitions.ts";

/** The function that runs this phase, and the queue that wakes it. */
export const READBACK_PHASE = { name: "readback", queue: QUEUES.readback } as const;

/** Reads after which a lagging replica is no longer the likely reason for a surprise. */
const PATIENT_READS = 3;

export function readBackRequest({ task, type, progress }: TaskContext): ReadRequest {
  return { type, spec: task.spec, remoteId: progress.remoteId, readOnly: true };
}

/** Whether `live` is what sending `write` over `before` would have left. */
export function isOurWrite({ task, type }: TaskContext, write: WriteStep, before: Observation, live: Present): boolean {
  const { spec, goal } = task;
  const applied = goal.kind === "converge" ? goal.applied : undefined;
  return matchesIntent({ type, spec, applied, body: write.body ?? spec.body, before, live });
}

export function onReadBack(context: TaskContext, position: ReadBackPosition, live: Observation): Transition {
  const { task, progress, now } = context;
  const { verdict, written } = position;
  const { write, over, version } = written;
  const reads = progress.setbacks.count;
  const readAgain = (): Transition =>
    wait(context, position, backOff(reads), "Waiting for the write to show in a read");

  if (live.state !== "present") {
    const since = Date.parse(progress.timeline.at(-1)?.at ?? "");
    if (now - since < timeoutOf(task.spec, "read")) return readAgain();
    const message = "The service accepted the write, but a read does not find the resource. Its record is kept.";
    return fail(context, position, { message, code: "ReadBackMissing", next: "Apply again." });
  }
  if (version !== undefined && version === live.version) return confirm(context, verdict, written, live);

  const isLagging = isUnchanged(over, live) && (version !== undefined || write.differences.length > 0);
  const isOurs = isOurWrite(context, write, over, live);
  if (isOurs && !(isLagging && live.version !== undefined)) return confirm(context, verdict, written, live);
  if (reads < PATIENT_READS && (isLagging || version !== undefined)) return readAgain();
  if (isOurs || version === undefined) return confirm(context, verdict, written, live);
  // It is someone else's later write, and must not become the baseline that excuses differences.
  const message = "The write succeeded, but someone else changed the resource before it could be read back.";
  return fail(context, position, { message, code: "Conflict", next: "Plan again to see their change." });
}

/** Ends the task with `live`, which is the resource as our write left it. */
export function confirm(
  context: TaskContext,
  verdict: Verdict | undefined,
  written: Written,
  live: Present,
): Transition {
  const { task, type, progress } = context;
  const { spec, goal } = task;
  if (live.failed !== undefined) {
    const error = describeFailure(new ServiceError("refused", live.failed), type, [spec], live);
    return fail(context, { phase: "readback", verdict, written }, error);
  }
  const earlier = goal.kind === "converge" ? goal.applied : undefined;
  const once = written.once ?? (written.over.state === "present" ? earlier?.once : undefined);
  const known = { spec, output: { value: {} }, ...earlier, once, remoteId: progress.remoteId };
  const notes = alterations({ type, spec, body: written.write.body ?? spec.body, live });
  return end(context, {
    kind: "converged",
    verdict,
    applied: remembered(type, spec, known, live),
    rebuilt: written.rebuilt || undefined,
    notes: notes.length > 0 ? notes : undefined,
  });
}
