// The existence check: reads the resource, and decides what to send. Every request that is repeated comes through here.
import { sameJson } from "../../../core/json.ts";
import { QUEUES } from "../../../core/names.ts";
import { backOff } from "../../../core/time.ts";
import type { Observation, Present } from "../../../model/driver.ts";
import { timeoutOf } from "../../../model/stack.ts";
import { stepsOwed } from "../../../planning/decide/driver-steps.ts";
import {
  outputOf,
  planResource,
  remembered,
  type ResourceFacts,
  type ResourcePlan,
} from "../../../planning/decide/plan-resource.ts";
import { findAll } from "../../../core/field-patterns.ts";
import { conflict, giveUp } from "../giving-up.ts";
import { isReplacement, type CheckPosition, type Operation, type Step, type WriteStep } from "../progress.ts";
import { isUnchanged, type ReadRequest } from "../requests.ts";
import { afterDelete, afterWrite, asStep, newOperation, sending, withDriverSteps } from "../steps.ts";
import { advanceTo, end, moveTo, wait, withProgress, type TaskContext, type Transition } from "../transitions.ts";
import { isOurWrite } from "./readback.ts";

/** The function that runs this phase, and the queue that wakes it. */
export const CHECK_PHASE = { name: "check", queue: QUEUES.check } as const;

/** Reads for which a deleted resource may be missing from both the live and the deleted ones. */
const READS_UNTIL_DELETION_SHOWS = 6;

type Read = Pick<Operation, "basis" | "readAt">;

export function checkRequest({ task, type, progress }: TaskContext): ReadRequest {
  return { type, spec: task.spec, remoteId: progress.remoteId, readOnly: task.goal.kind === "lookup" };
}

/** `readAt` is zero for what a plan read. */
export function onChecked(
  context: TaskContext,
  position: CheckPosition,
  live: Observation,
  readAt: number,
): Transition {
  const read = { basis: live, readAt };
  switch (position.purpose) {
    case "decide":
      return decideOperation(context, read);
    case "resume":
      return resume(context, position.operation, read);
    case "inspect": {
      const { verdict, error, rebuilt } = position;
      if (live.state !== "present") {
        return end(context, { kind: "failed", verdict, error, left: rebuilt ? "gone" : "unchanged" });
      }
      const applied = {
        spec: context.task.spec,
        remoteId: context.progress.remoteId,
        output: { value: {} },
        broken: true,
      };
      return end(context, { kind: "failed", verdict, error, left: "unknown", applied });
    }
  }
}

function planNow(
  { task, type, owner }: TaskContext,
  live: Observation,
  overrides?: Partial<ResourceFacts>,
): ResourcePlan {
  const goal = task.goal.kind === "converge" ? task.goal : undefined;
  return planResource({ ...goal, stack: task.stack, type, spec: task.spec, live, owner: owner?.stack, ...overrides });
}

function writeStepOf({ task }: TaskContext, { decision }: ResourcePlan, live: Observation): WriteStep {
  return {
    kind: "write",
    body: decision.body === task.spec.body ? undefined : decision.body,
    differences: live.state === "present" ? decision.differences : [],
  };
}

function awaitOtherWork(context: TaskContext, then: CheckPosition, { busy = null }: Present): Transition {
  const pause = backOff(context.progress.setbacks.count);
  return wait(
    context,
    { phase: "poll", purpose: "await", handle: busy, then },
    pause,
    "An earlier operation is still running",
  );
}

function decideOperation(context: TaskContext, read: Read): Transition {
  const { task, type, owner } = context;
  const { goal, spec } = task;
  const live = read.basis;
  if (goal.kind === "converge") return decideConvergence(context, read);
  if (goal.kind === "lookup") {
    const output =
      live.state === "present" ? outputOf(type, spec, live, { alsoSecret: owner?.secretPaths }) : undefined;
    return end(context, { kind: "done", output });
  }
  if (goal.kind !== "complete")
    return resumeDelete(context, newOperation([{ kind: "delete", blocked: 0 }], read), read);
  const [first, ...rest] = goal.owed.map(asStep);
  if (first === undefined || live.state !== "present") return end(context, { kind: "done" });
  return advanceTo(context, sending(newOperation([first, ...rest], read)));
}

function decideConvergence(context: TaskContext, read: Read): Transition {
  const { task, type, now } = context;
  const { spec } = task;
  const goal = task.goal.kind === "converge" ? task.goal : undefined;
  const live = read.basis;
  const position: CheckPosition = { phase: "check", purpose: "decide" };
  const planned = planNow(context, live);
  const { verdict, decision } = planned;
  if (verdict.action === "conflict")
    return giveUp(context, position, { message: verdict.reason, code: "Conflict" }, verdict);
  if (decision.requests === "delete-then-write" && goal?.obstructed)
    return end(context, { kind: "obstructed", verdict, spec });

  const write = writeStepOf(context, planned, live);
  const main: Record<typeof decision.requests, Step[]> = {
    none: [],
    write: [write],
    "delete-then-write": [
      { kind: "delete", blocked: 0 },
      { ...write, differences: [] },
    ],
  };
  const [first, ...rest] = [...main[decision.requests], ...stepsOwed(goal?.applied, spec).map(asStep)];
  if (first === undefined) {
    if (live.state === "present" && live.busy !== undefined) return awaitOtherWork(context, position, live);
    return end(context, { kind: "converged", verdict, applied: remembered(type, spec, goal?.applied, live) });
  }
  const deadline = now + timeoutOf(spec, live.state === "present" ? "update" : "create");
  const operation = newOperation([first, ...rest], read, verdict);
  const whole = first.kind === "driver" ? operation : withDriverSteps(context, operation);
  return advanceTo(withProgress(context, { deadline }), sending(whole));
}

/** Carries on with an operation in the light of a new read. */
export function resume(context: TaskContext, operation: Operation, read: Read): Transition {
  const { step } = operation;
  switch (step.kind) {
    case "write":
      return resumeWrite(context, operation, step, read);
    case "delete":
      return resumeDelete(context, operation, read);
    case "unblock":
    case "restore":
      if (read.basis.state !== "present") return end(context, { kind: "removed" });
      return moveTo(context, sending({ ...operation, ...read }));
    case "driver":
      // A driver's steps can be repeated. The old read stays, since the write after it needs to know what was there.
      return moveTo(context, sending(operation));
  }
}

function changedMeanwhile(context: TaskContext, operation: Operation): Transition {
  if (context.task.pinned) {
    return conflict(
      context,
      operation,
      "The plan is stale: someone changed it since the plan was made.",
      "Plan again.",
    );
  }
  const created = operation.basis.state !== "present";
  return conflict(
    context,
    operation,
    `Someone else ${created ? "created" : "changed"} it just before the write, and their version was left as it is.`,
    created ? "Set adopt: true to take it over." : "Plan again to see their change.",
  );
}

/** Unchanged means send it again, equal to the intent means that it was ours, and anything else is a conflict. */
function resumeWrite(context: TaskContext, operation: Operation, write: WriteStep, read: Read): Transition {
  const { basis: expected, doubt } = operation;
  const live = read.basis;
  const mayHaveLanded = doubt === "may-have-landed";
  const sendAgain = (step: WriteStep): Transition =>
    moveTo(context, sending(withDriverSteps(context, { ...operation, ...read, step })));

  if (mayHaveLanded && live.state === "present" && live.busy !== undefined) {
    return awaitOtherWork(context, { phase: "check", purpose: "resume", operation }, live);
  }
  const mayHaveRecovered = mayHaveLanded && expected.state === "soft-deleted" && live.state === "present";
  if (doubt === "prepared" || mayHaveRecovered) return writeOverPrepared(context, operation, read);
  if (isUnchanged(expected, live)) return sendAgain(write);
  if (live.state === "present") {
    if (mayHaveLanded && isOurWrite(context, expected, live)) {
      return afterWrite(context, operation, { write, version: live.version }, live);
    }
    if (expected.state === "present" && sameJson(expected.body, live.body)) return sendAgain(write);
  }
  if (expected.state !== "present") return changedMeanwhile(context, operation);

  const planned = planNow(context, live);
  const wanted = writeStepOf(context, planned, live);
  // What has changed is either fields that we do not manage, such as a flag's toggle, or some of those that we were
  // changing, as when a write of several requests was cut short.
  const isRestOfWork = planned.decision.requests === "write" && isPartOf(wanted, write);
  const hasPartlyLanded = mayHaveLanded && isRestOfWork && wanted.differences.length < write.differences.length;
  if (context.task.pinned && !hasPartlyLanded) return changedMeanwhile(context, operation);
  if (planned.decision.requests === "none" && planned.verdict.action !== "conflict") {
    return afterWrite(context, { ...operation, ...read }, { write: wanted });
  }
  return isRestOfWork ? sendAgain(wanted) : changedMeanwhile(context, operation);
}

/** An empty list of differences is a write of the whole body, which is part of no other. */
function isPartOf(part: WriteStep, whole: WriteStep): boolean {
  if (part.differences.length === 0) return whole.differences.length === 0;
  const intended = new Set(whole.differences.map((difference) => JSON.stringify(difference)));
  return part.differences.every((difference) => intended.has(JSON.stringify(difference)));
}

/** What our own preparation (a recovery, a stop) brought about is ours to write over. */
function writeOverPrepared(context: TaskContext, before: Operation, read: Read): Transition {
  const { task, type } = context;
  const { spec } = task;
  const live = read.basis;
  const wasMissing = before.basis.state !== "present";
  const asRecovered = wasMissing && { applied: undefined, spec: { ...spec, adopt: true as const } };
  const planned = planNow(context, live, { ...asRecovered, forceReplace: false });
  if (planned.verdict.action === "conflict") return conflict(context, before, planned.verdict.reason);

  const wanted = writeStepOf(context, planned, live);
  // A recovered object's hidden content cannot be compared, so it is written anew.
  const hidden = type.rules(spec.address, spec.body).writeOnly.flatMap((pattern) => findAll(spec.body, pattern));
  const anew = wasMissing && hidden.length > 0;
  const write = anew ? { ...wanted, differences: [] } : wanted;
  const operation: Operation = { ...before, ...read, step: write, doubt: "none" };
  if (!anew && planned.decision.requests === "none") return afterWrite(context, operation, { write });
  return advanceTo(context, sending(withDriverSteps(context, operation)));
}

function resumeDelete(context: TaskContext, operation: Operation, read: Read): Transition {
  const { task, type, owner, progress } = context;
  const { doubt } = operation;
  const live = read.basis;
  const purge = task.goal.kind === "remove" && task.goal.purge && type.softDeletes;
  if (owner !== undefined && owner.stack !== task.stack) return end(context, { kind: "removed" });

  const reads = progress.setbacks.count;
  if (live.state === "absent" && purge && doubt === "may-have-landed" && reads <= READS_UNTIL_DELETION_SHOWS) {
    // Between a delete and its showing among the deleted, it reads as absent although it still needs its purge.
    return wait(
      context,
      { phase: "check", purpose: "resume", operation },
      backOff(reads),
      "Waiting for the deletion to show",
    );
  }
  if (live.state === "absent" || (live.state === "soft-deleted" && !purge)) return afterDelete(context, operation);

  const mustBeAsRead = (task.pinned === true || isReplacement(operation)) && doubt === "none";
  if (mustBeAsRead && live.state === "present" && !isUnchanged(operation.basis, live)) {
    return changedMeanwhile(context, operation);
  }
  const rebased: Operation = { ...operation, ...read, doubt: doubt === "prepared" ? "none" : doubt };
  return moveTo(context, sending(withDriverSteps(context, rebased)));
}
