// The delete phase: removes a resource, for good or as the first half of a replacement.
// It has no read-back, since a driver answers `done` only once the resource is gone.
import { QUEUES } from "../../../core/names.ts";
import { SECOND } from "../../../core/time.ts";
import type { Failure } from "../../../model/run.ts";
import { giveUp } from "../giving-up.ts";
import { isReplacement, type DeletePosition, type Operation, type Position } from "../progress.ts";
import { callFor, changeSinceRead, type Caller, type CallOutcome } from "../requests.ts";
import { advanceTo, wait, type TaskContext, type Transition } from "../transitions.ts";

/** The function that runs this phase, and the queue that wakes it. */
export const DELETE_PHASE = { name: "delete", queue: QUEUES.delete } as const;

/** The first refusal is only tried again, since what blocked the delete may be gone already. */
const UNBLOCK_AT_REFUSAL = 2;
const GIVE_UP_AT_REFUSAL = 4;

export async function callDelete(
  context: TaskContext,
  { operation }: DeletePosition,
  caller: Caller,
): Promise<CallOutcome> {
  const { task, type, progress } = context;
  // A saved plan or a replacement may delete only what it saw. Where the service takes no condition, a read checks that.
  const isUnguarded = !type.conditional.delete && (task.pinned === true || isReplacement(operation));
  const changed = isUnguarded ? await changeSinceRead(context, operation, caller) : undefined;
  if (changed !== undefined) return changed;

  const call = callFor(task.spec, "delete", caller.session, progress.remoteId);
  const purge = task.goal.kind === "remove" && task.goal.purge;
  caller.aboutToSend();
  return { kind: "answered", answer: await type.driver.remove(call, { live: operation.basis, purge }) };
}

/** The service refused the delete in the words of `when_delete_blocked`. `blocked` counts the earlier refusals. */
export function onDeleteBlocked(
  context: TaskContext,
  operation: Operation,
  blocked: number,
  error: Failure,
): Transition {
  const step = { kind: "delete", blocked: blocked + 1 } as const;
  const again: Position = { phase: "check", purpose: "resume", operation: { ...operation, step } };
  if (step.blocked >= GIVE_UP_AT_REFUSAL) return giveUp(context, again, error);
  if (step.blocked !== UNBLOCK_AT_REFUSAL)
    return wait(context, again, SECOND, `The delete is blocked: ${error.message}`);

  const found = operation.basis.state === "present" ? operation.basis.body : {};
  const later = [step, { kind: "restore", found } as const, ...operation.later];
  const unblocking: Operation = { ...operation, step: { kind: "unblock", found }, later, doubt: "none" };
  return advanceTo(context, { phase: "check", purpose: "resume", operation: unblocking });
}
