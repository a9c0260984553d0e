// Which failures are waited out, for how long, and what the operator is told when they are not.
import { messageOf } from "../../core/problems.ts";
import { backOff, SECOND } from "../../core/time.ts";
import { matchesPattern } from "../../language/parse/patterns.ts";
import { ServiceError, type ResourceType } from "../../model/driver.ts";
import type { Failure } from "../../model/run.ts";
import { timeoutOf, type RetryPolicy, type Spec } from "../../model/stack.ts";
import { forMasking } from "../../planning/decide/applied.ts";
import { scrub } from "../../planning/secrets/mask.ts";
import { NotYet } from "./line.ts";
import { begin, giveUp, mustStop, wait } from "./moves.ts";
import type { Outcome, Progress, Situation } from "./task.ts";

/** About two and a half minutes of back-off. */
const TRANSIENT_TRIES = 12;
const NETWORK_TRIES = 3;
const LONGEST_MESSAGE = 2000;

export function describeFailure(error: unknown, type: ResourceType, specs: Spec[], live?: Progress["live"]): Failure {
  const clean = (text: string): string =>
    scrub(text, type, specs, live?.state === "present" ? live.body : undefined).slice(0, LONGEST_MESSAGE);
  if (!(error instanceof ServiceError)) {
    return { message: clean(`The driver of ${type.name} failed: ${messageOf(error)}`), code: "DriverError" };
  }
  const { code, next } = error.details;
  return { message: clean(error.message), code: code ? clean(code) : error.kind, next: next && clean(next) };
}

function matches(pattern: string, { message, details }: ServiceError): boolean {
  return matchesPattern(pattern, message) || matchesPattern(pattern, details.answer ?? "");
}

/** How long the user's `retry` asks to wait after this error, if it matches. */
export function userPause(policy: RetryPolicy | undefined, error: ServiceError, attempts: number): number | undefined {
  if (!policy?.patterns.some((pattern) => matches(pattern, error))) return undefined;
  const interval = Math.min(policy.intervalSeconds * policy.multiplier ** attempts, policy.maxIntervalSeconds);
  return interval * (1 + policy.randomizationFactor * (2 * Math.random() - 1)) * SECOND;
}

/** The delete is tried again first, since what blocked it may be gone already. */
function onBlockedDelete(situation: Situation, progress: Progress, failure: Failure): Outcome {
  const blockedDeletes = (progress.blockedDeletes ?? 0) + 1;
  if (blockedDeletes === 2) {
    return begin(situation, progress, "check", { stage: "unblock", blockedDeletes, unblocked: true });
  }
  if (blockedDeletes > 3) return giveUp(situation, progress, failure);
  return wait(situation, { ...progress, blockedDeletes }, "check", SECOND, `The delete is blocked: ${failure.message}`);
}

export function onError(situation: Situation, before: Progress, error: unknown, sent: boolean): Outcome {
  const { task, type, now } = situation;
  const { spec, goal } = task;
  const specs = goal.kind === "converge" && goal.applied ? [spec, forMasking(goal.applied)] : [spec];
  const failure = describeFailure(error, type, specs, before.live);
  const kind = error instanceof ServiceError ? error.kind : "refused";
  const mayHaveLanded = sent && (kind === "transient" || !(error instanceof ServiceError));
  const polling = before.phase === "poll";
  const operationEnded = polling && (kind === "refused" || kind === "stale" || kind === "busy");
  const progress: Progress = {
    ...before,
    troubledSince: before.troubledSince ?? now,
    deniedSince: before.deniedSince ?? (kind === "access" ? now : undefined),
    ...(mayHaveLanded && { uncertain: true, touched: true }),
    ...(operationEnded && { operation: undefined, watching: undefined, round: (before.round ?? 0) + 1 }),
  };
  if (!(error instanceof ServiceError)) return giveUp(situation, progress, failure);

  const reading = progress.phase === "check" || progress.phase === "readback";
  // Only the engine repeats a write, and it reads first.
  const phase = reading || (polling && !operationEnded) ? progress.phase : "check";
  const pause = error.details.retryAfterMs ?? backOff(progress.attempts);
  const troubledFor = now - (progress.troubledSince ?? now);
  const retry = (ms: number, why: string): Outcome =>
    wait(situation, progress, phase, ms, `${why}: ${failure.message}`);

  if (kind === "throttled") {
    const reason = error instanceof NotYet ? "Waiting for the endpoint's rate limit" : `Throttled: ${failure.message}`;
    const paused = wait(situation, progress, progress.phase, pause, reason);
    return { progress: { ...paused.progress, attempts: before.attempts, troubledSince: before.troubledSince } };
  }
  const { whenDeleteBlocked, retry: policy } = spec;
  if (progress.stage === "remove" && !reading && whenDeleteBlocked && matches(whenDeleteBlocked.pattern, error)) {
    return onBlockedDelete(situation, progress, failure);
  }
  const readTimedOut = reading && troubledFor >= timeoutOf(spec, "read");
  const asked = userPause(policy, error, progress.attempts);
  if (asked !== undefined && !readTimedOut) return retry(asked, "Retrying");
  const mustFindOut = progress.uncertain === true || polling || progress.phase === "readback";
  switch (kind) {
    case "access": {
      const left = (progress.deniedSince ?? now) + situation.accessWaitMs - now;
      if (left <= 0 || (readTimedOut && spec.timeouts?.read !== undefined)) break;
      return retry(Math.min(pause, left), "Waiting for access");
    }
    case "busy":
      if (readTimedOut) break;
      return retry(pause, "The service is busy");
    case "stale":
      if (progress.attempts >= TRANSIENT_TRIES) break;
      return retry(progress.attempts === 0 ? 0 : pause, "It changed since it was read");
    case "network":
    case "transient": {
      const tries = kind === "network" && !mustFindOut ? NETWORK_TRIES : TRANSIENT_TRIES;
      if (readTimedOut || (!polling && progress.attempts + 1 >= tries)) break;
      return retry(pause, "Retrying");
    }
    case "refused":
      if (operationEnded && before.watching && !progress.uncertain) return retry(0, "An earlier operation failed");
      if (operationEnded && progress.stage === "write" && progress.live?.state !== "present") {
        return begin(situation, progress, "check", { stage: "inspect", failure });
      }
  }
  const unread = progress.stage === undefined && goal.kind !== "remove";
  const verdict = unread ? { action: "unknown" as const, reason: failure.message, diff: [] } : progress.verdict;
  const timedOut = readTimedOut &&
    kind !== "access" && { message: `Timed out reading it: ${failure.message}`, code: "Timeout" };
  return giveUp(situation, { ...progress, verdict }, { ...failure, ...timedOut });
}

export function onDeadline(situation: Situation, progress: Progress): Outcome {
  const kept = progress.touched ? " What it had sent may still take effect; its record is kept." : "";
  if (mustStop(progress)) {
    return giveUp(situation, progress, { message: `Cancelled.${kept}`, code: "Cancelled" });
  }
  const last = progress.waiting === undefined ? "" : ` Last seen: ${progress.waiting.replace(/\.?$/, ".")}`;
  return giveUp(situation, progress, {
    message: `Timed out in the ${progress.phase} phase.${last}${kept}`,
    code: "Timeout",
    next: "Apply again, or raise the resource's timeouts.",
  });
}
