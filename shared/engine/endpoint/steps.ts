// An operation is a list of steps, taken one at a time: the write or delete, and the driver's own around it.
import type { DriverStep, Observation, Present } from "../../model/driver.ts";
import type { Verdict } from "../../model/plan.ts";
import { timeoutOf } from "../../model/stack.ts";
import { driverStepsFor } from "../../planning/decide/driver-steps.ts";
import { confirm } from "./phases/readback.ts";
import { isReplacement, type Operation, type Position, type Step, type Written } from "./progress.ts";
import { advanceTo, end, withProgress, type TaskContext, type Transition } from "./transitions.ts";

export const asStep = (step: DriverStep): Step => ({ kind: "driver", ...step });

export function newOperation(
  [step, ...later]: [Step, ...Step[]],
  read: Pick<Operation, "basis" | "readAt">,
  verdict?: Verdict,
): Operation {
  return { verdict, step, later, ...read, doubt: "none", effect: { kind: "none" }, round: 0 };
}

/** The phase in which the operation's step is sent. */
export function sending(operation: Operation): Position {
  return { phase: operation.step.kind === "delete" ? "delete" : "put", operation };
}

/**
 * Adds what the driver wants done around a write or delete. It is asked after each read that the step comes to rest
 * on, since someone may have started a trigger since the last one.
 */
export function withDriverSteps({ task, type }: TaskContext, operation: Operation): Operation {
  const { step, later, basis } = operation;
  const writing = basis.state === "present" ? "update" : "create";
  const deleting = isReplacement(operation) ? "replace" : "delete";
  const { address, body } = task.spec;
  const sent = { address, body: step.kind === "write" ? (step.body ?? body) : body };
  const wanted = driverStepsFor(type, step.kind === "delete" ? deleting : writing, sent, basis);
  if (wanted.length === 0) return operation;
  const planned = ({ name }: DriverStep): Step | undefined =>
    later.find((one) => one.kind === "driver" && one.name === name);
  const before = wanted.filter(({ when }) => when === "before").map(asStep);
  // One that is owed already takes its place in the driver's order, so that a run does not come before its reset.
  const after = wanted.filter(({ when }) => when !== "before").map((one) => planned(one) ?? asStep(one));
  const others = later.filter((one) => !after.includes(one));
  const [first = step, ...rest] = [...before, step, ...others, ...after];
  return { ...operation, step: first, later: rest };
}

const onlyUndoes = (step: Step): boolean =>
  step.kind === "restore" || (step.kind === "driver" && step.when === "on-failure");

/** Follows the write that the service has accepted. `live` is given when it is known to be what that write left. */
export function afterWrite(
  context: TaskContext,
  operation: Operation,
  answer: Pick<Written, "write" | "version" | "once">,
  live?: Present,
): Transition {
  const rebuilt = operation.effect.kind === "deleted";
  const written: Written = { kind: "written", ...answer, over: operation.basis, rebuilt };
  if (live !== undefined && operation.later.every(onlyUndoes))
    return confirm(context, operation.verdict, written, live);
  return nextStep(context, { ...operation, effect: written });
}

export function afterDelete(context: TaskContext, operation: Operation): Transition {
  if (!isReplacement(operation)) return end(context, { kind: "removed" });
  const { task, now } = context;
  const absent: Observation = { state: "absent" };
  const creating = withProgress(context, { remoteId: undefined, deadline: now + timeoutOf(task.spec, "create") });
  return nextStep(creating, { ...operation, basis: absent, readAt: now, effect: { kind: "deleted" } });
}

/** The operation's step is done. */
export function nextStep(context: TaskContext, operation: Operation): Transition {
  const { step: finished, undoing } = operation;
  const index = operation.later.findIndex((step) => undoing !== undefined || !onlyUndoes(step));
  const step = operation.later[index];
  if (step === undefined) return afterLastStep(context, operation);

  const next: Operation = { ...operation, step, later: operation.later.toSpliced(index, 1), doubt: "none" };
  const needsRead = step.kind !== "driver" && finished.kind !== "delete";
  if (!needsRead) return advanceTo(context, sending(next));
  return advanceTo(context, { phase: "check", purpose: "resume", operation: { ...next, doubt: "prepared" } });
}

function afterLastStep(context: TaskContext, { step, undoing, effect, verdict, basis }: Operation): Transition {
  if (undoing !== undefined) {
    const undone = step.kind === "restore" ? " The update of when_delete_blocked was undone." : "";
    const owed = undoing.owed?.filter(({ when }) => when === "after");
    return end(context, { ...undoing, owed, error: { ...undoing.error, message: undoing.error.message + undone } });
  }
  if (context.task.goal.kind !== "converge") return end(context, { kind: "done" });
  // With only owed steps there was no write, and the resource is read back as it stands.
  const unwritten: Written = {
    kind: "written",
    write: { kind: "write", differences: [] },
    over: basis,
    rebuilt: false,
  };
  return advanceTo(context, { phase: "readback", verdict, written: effect.kind === "written" ? effect : unwritten });
}
