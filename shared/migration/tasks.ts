// An endpoint's tasks, their progress and their results, from format 1 to format 2.
import { valueAt } from "../core/json.ts";
import type {
  CheckPosition,
  Effect,
  Operation,
  Position,
  Progress,
  Step,
  WriteStep,
  Written,
} from "../engine/endpoint/progress.ts";
import { asStep } from "../engine/endpoint/steps.ts";
import { CANCELLED, type Goal, type Task, type TaskReport, type TaskResult } from "../engine/endpoint/task.ts";
import type { DriverStep, Observation } from "../model/driver.ts";
import type { ProgressV1, ReportV1, ResultV1, TaskV1 } from "./format-1.ts";

// Format 1 had two kinds of further step, each for one built-in type: a trigger's restart, and an indexer's refill.
const RESTART = { name: "start", description: "start the trigger again" };
const RESET: DriverStep = { name: "reset", description: "reset the indexer", when: "after" };
const RUN: DriverStep = { name: "run", description: "run the indexer", when: "after" };

const ABSENT: Observation = { state: "absent" };

export function upgradeTask({ node, job, goal, ...kept }: TaskV1): Task {
  const upgraded: Goal =
    goal.kind === "refresh" ? { kind: "complete", owed: [RESET, RUN], remoteId: goal.remoteId } : goal;
  const restores = goal.kind === "refresh" || node.startsWith("remake ") || undefined;
  return { ...kept, item: node, restores, lockGroup: job, goal: upgraded };
}

function upgradeResult({
  verdict,
  applied,
  gone,
  output,
  rebuilt,
  obstructed,
  cancelled,
  error,
  notes,
}: ResultV1): TaskResult {
  if (error || cancelled) {
    const left = applied ? "unknown" : "unchanged";
    return { kind: "failed", verdict, applied, left, error: error ?? { message: "Cancelled.", code: CANCELLED } };
  }
  if (obstructed) return { kind: "obstructed", verdict, spec: obstructed };
  if (applied) return { kind: "converged", verdict, applied, rebuilt, notes };
  return gone ? { kind: "removed" } : { kind: "done", output };
}

export function upgradeReport({ node, ...report }: ReportV1): TaskReport {
  return report.kind === "result"
    ? { ...report, item: node, result: upgradeResult(report.result) }
    : { ...report, item: node };
}

function writeOf({ body, differences = [] }: ProgressV1): WriteStep {
  return { kind: "write", body, differences };
}

function writtenOf(progress: ProgressV1): Written {
  const { written, live = ABSENT, cleared = false } = progress;
  return { kind: "written", write: writeOf(progress), over: live, rebuilt: cleared, ...written };
}

function wasStarted({ first }: ProgressV1): boolean {
  return first?.state === "present" && valueAt(first.body, ["properties", "runtimeState"]) === "Started";
}

function stepsOf(progress: ProgressV1): [Step, ...Step[]] {
  const { stage, first, blockedDeletes = 0 } = progress;
  const found = first?.state === "present" ? first.body : {};
  const restart = (when: DriverStep["when"]): Step[] => (wasStarted(progress) ? [asStep({ ...RESTART, when })] : []);
  const deletion: Step = { kind: "delete", blocked: blockedDeletes };
  const restore: Step[] = progress.unblocked ? [{ kind: "restore", found }] : [];
  switch (stage) {
    case "clear":
      return [deletion, { ...writeOf(progress), differences: [] }, ...restart("finally")];
    case "remove":
      return [deletion, ...restore, ...restart("on-failure")];
    case "unblock":
      return [{ kind: "unblock", found }, deletion, ...restore];
    case "restore":
      return [{ kind: "restore", found }];
    case "finish":
      return [asStep({ ...RESTART, when: "finally" })];
    case "refresh":
      return [asStep(RESET), asStep(RUN)];
    default:
      return [writeOf(progress), ...restart("finally")];
  }
}

function operationOf(progress: ProgressV1): Operation {
  const { verdict, live, first = ABSENT, readAt = 0, round = 0, failure } = progress;
  const [step, ...later] = stepsOf(progress);
  const isLost = progress.sending === true && (progress.phase === "put" || progress.phase === "delete");
  let doubt: Operation["doubt"] = progress.prepared || live === undefined ? "prepared" : "none";
  if (isLost || progress.uncertain) doubt = "may-have-landed";
  let effect: Effect = { kind: isLost || progress.touched ? "begun" : "none" };
  if (progress.cleared) effect = { kind: "deleted" };
  if (progress.written) effect = writtenOf(progress);
  const undoing = failure && ({ kind: "failed", verdict, error: failure, left: "unknown" } as const);
  return { verdict, step, later, basis: live ?? first, readAt, doubt, effect, round, undoing };
}

function positionOf(progress: ProgressV1): Position {
  const { phase, stage, verdict, failure, operation: handle = null } = progress;
  const operation = operationOf(progress);
  const hasNothingToFinish = stage === "finish" && !wasStarted(progress);
  if (failure && hasNothingToFinish) return { phase: "check", purpose: "decide" };
  if (failure && stage === "inspect") {
    return { phase: "check", purpose: "inspect", verdict, error: failure, rebuilt: progress.cleared === true };
  }
  if (phase === "readback" || hasNothingToFinish) return { phase: "readback", verdict, written: writtenOf(progress) };
  // A request that had not left goes by way of a read, where the driver is asked for its steps.
  const check: CheckPosition =
    stage === undefined ? { phase: "check", purpose: "decide" } : { phase: "check", purpose: "resume", operation };
  if (phase !== "poll") return check;
  return progress.watching
    ? { phase, purpose: "await", handle, then: check }
    : { phase, purpose: "follow", handle, operation };
}

export function upgradeProgress(progress: ProgressV1): Progress {
  const { due, waiting, deadline, timeline, remoteId, cancelled, strikes = 0 } = progress;
  return {
    position: positionOf(progress),
    due,
    waiting,
    deadline,
    setbacks: { count: progress.attempts, failingSince: progress.troubledSince, deniedSince: progress.deniedSince },
    timeline,
    remoteId,
    stop: cancelled && (cancelled.touched ? "when-waiting" : "if-unbegun"),
    strikes,
  };
}
