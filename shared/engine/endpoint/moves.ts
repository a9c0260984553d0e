// The ways in which a task moves on: to another phase, to a wait, or to its end.
import { iso, MINUTE } from "../../core/time.ts";
import type { Failure, Phase } from "../../model/run.ts";
import { forMasking, type Applied } from "../../planning/decide/applied.ts";
import type { Outcome, Progress, Result, Situation } from "./task.ts";

const LONGEST_TIMELINE = 24;
const CLEAN_UP_TIME = 5 * MINUTE;

export function enter({ now }: Situation, progress: Progress, phase: Phase, changes?: Partial<Progress>): Outcome {
  const { timeline } = progress;
  const noted = timeline.at(-1)?.phase === phase || timeline.length >= LONGEST_TIMELINE;
  return {
    progress: {
      ...progress,
      phase,
      due: now,
      waiting: undefined,
      timeline: noted ? timeline : [...timeline, { phase, at: iso(now) }],
      ...changes,
    },
  };
}

/** Starts a stage, with none of the doubts and counts of the one before. */
export function begin(situation: Situation, progress: Progress, phase: Phase, changes: Partial<Progress>): Outcome {
  const fresh = {
    attempts: 0,
    troubledSince: undefined,
    deniedSince: undefined,
    uncertain: undefined,
    prepared: undefined,
  };
  return enter(situation, progress, phase, { ...fresh, operation: undefined, watching: undefined, ...changes });
}

export function wait(situation: Situation, progress: Progress, phase: Phase, ms: number, reason: string): Outcome {
  const { now } = situation;
  return enter(situation, progress, phase, {
    due: Math.min(now + ms, progress.deadline ?? Infinity),
    waiting: reason,
    attempts: progress.attempts + 1,
  });
}

/** Work that is moving is left to finish, so that a cancelled replacement does not stop after its delete. */
export function mustStop({ cancelled, failure, touched, waiting }: Progress): boolean {
  if (cancelled === undefined || failure !== undefined) return false;
  return !touched || (cancelled.touched && waiting !== undefined);
}

export function end(progress: Progress, result: Result): Outcome {
  return { progress, result: { verdict: progress.verdict, ...result } };
}

/** A write that was, or may have been, accepted is remembered even if nobody saw it finish. */
export function unconfirmed({ task }: Situation, progress: Progress): Applied | undefined {
  if (task.goal.kind !== "converge") return undefined;
  const known = progress.cleared ? undefined : task.goal.applied;
  const accepted = progress.operation !== undefined && !progress.watching;
  const mayHaveLanded = progress.stage === "write" && (progress.uncertain === true || accepted);
  if (progress.written === undefined && (known !== undefined || !mayHaveLanded)) return undefined;
  return {
    spec: task.spec,
    remoteId: progress.remoteId,
    once: progress.written?.once ?? known?.once,
    output: known?.output ?? { value: {} },
    otherSecrets: known && forMasking(known).secretPaths,
  };
}

export function endInFailure(situation: Situation, progress: Progress, error: Failure): Outcome {
  return end(progress, { error, cancelled: error.code === "Cancelled", applied: unconfirmed(situation, progress) });
}

/** Undoes what was only done on the way (an unblocking update, a stopped trigger), then ends. */
export function giveUp(situation: Situation, progress: Progress, failure: Failure): Outcome {
  if (progress.failure !== undefined) {
    const message = `${progress.failure.message} Cleaning up failed too: ${failure.message}`;
    return endInFailure(situation, progress, { ...progress.failure, message });
  }
  const cleanUp = { failure, deadline: situation.now + CLEAN_UP_TIME };
  if (progress.unblocked) return begin(situation, progress, "check", { ...cleanUp, stage: "restore" });
  const stopped = situation.type.driver.finish !== undefined && progress.touched && progress.first?.state === "present";
  if (stopped && progress.stage !== "finish" && progress.written === undefined) {
    return begin(situation, progress, "put", { ...cleanUp, stage: "finish" });
  }
  return endInFailure(situation, progress, failure);
}

/** The resource is not ours to change, so nothing about it is remembered. */
export function conflict(situation: Situation, progress: Progress, reason: string, next?: string): Outcome {
  const verdict = { diff: [], ...progress.verdict, action: "conflict" as const, reason };
  const settled = { ...progress, verdict, uncertain: undefined, operation: undefined };
  return giveUp(situation, settled, { message: reason, code: "Conflict", next });
}
