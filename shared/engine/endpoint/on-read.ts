// What follows from a read: the first decision, the reckoning after a write whose fate is unknown, and the read-back.
import { sameJson } from "../../core/json.ts";
import { backOff } from "../../core/time.ts";
import { alterations, matchesIntent } from "../../planning/decide/decide.ts";
import {
  planResource,
  outputOf,
  remembered,
  type ResourceFacts,
  type ResourcePlan,
} from "../../planning/decide/plan-resource.ts";
import { ServiceError, type Observation, type Present } from "../../model/driver.ts";
import { findAll } from "../../services/field-patterns.ts";
import { timeoutOf } from "../../model/stack.ts";
import { isUnchanged } from "./calls.ts";
import { begin, conflict, end, endInFailure, enter, giveUp, wait } from "./moves.ts";
import { describeFailure } from "./on-error.ts";
import type { Outcome, Progress, Situation } from "./task.ts";

/** Reads after which a lagging replica is no longer the likely reason for a surprise. */
const PATIENT_READS = 3;

export function onRead(situation: Situation, before: Progress, live: Observation): Outcome {
  const remoteId = (live.state === "present" ? live.remoteId : undefined) ?? before.remoteId;
  const progress = { ...before, remoteId, troubledSince: undefined };
  if (progress.phase === "readback") return onReadBack(situation, progress, live);
  switch (progress.stage) {
    case undefined:
      return onFirstRead(situation, progress, live);
    case "write":
      return resumeWrite(situation, progress, live);
    case "clear":
    case "remove":
      return resumeDelete(situation, progress, live);
    case "unblock":
    case "restore":
      return live.state === "present" ? enter(situation, progress, "put", { live }) : end(progress, { gone: true });
    case "finish":
    case "refresh":
      return enter(situation, progress, "put");
    case "inspect": {
      const left = { spec: situation.task.spec, remoteId, output: { value: {} }, broken: true };
      return end(progress, { error: progress.failure, applied: live.state === "present" ? left : undefined });
    }
  }
}

function judgeNow(
  { task, type, owner }: Situation,
  live: Observation,
  overrides?: Partial<ResourceFacts>,
): ResourcePlan {
  const goal = task.goal.kind === "converge" ? task.goal : undefined;
  return planResource({ ...goal, stack: task.stack, type, spec: task.spec, live, owner: owner?.stack, ...overrides });
}

function intent({ task }: Situation, { decision }: ResourcePlan, live: Observation): Partial<Progress> {
  const differences = live.state === "present" ? decision.differences : [];
  return { live, differences, body: decision.body === task.spec.body ? undefined : decision.body };
}

function isOurs({ task, type }: Situation, progress: Progress, live: Present): boolean {
  const { spec, goal } = task;
  const applied = goal.kind === "converge" ? goal.applied : undefined;
  return matchesIntent({ type, spec, applied, body: progress.body ?? spec.body, before: progress.live ?? live, live });
}

function watch(situation: Situation, progress: Progress, { busy }: Present): Outcome {
  const watching = { ...progress, operation: busy, watching: true };
  return wait(situation, watching, "poll", backOff(progress.attempts), "An earlier operation is still running");
}

function onFirstRead(situation: Situation, progress: Progress, live: Observation): Outcome {
  const { task, type, owner } = situation;
  const { goal, spec } = task;
  if (goal.kind === "lookup") {
    const alsoSecret = owner?.secretPaths;
    return end(progress, { output: live.state === "present" ? outputOf(type, spec, live, { alsoSecret }) : undefined });
  }
  if (goal.kind === "refresh") return begin(situation, progress, "put", { stage: "refresh", live });
  if (goal.kind !== "converge") return resumeDelete(situation, { ...progress, stage: "remove", first: live }, live);

  const judgement = judgeNow(situation, live);
  const { verdict, decision } = judgement;
  const decided = { ...progress, verdict, first: live };
  if (verdict.action === "conflict") return conflict(situation, decided, verdict.reason);
  if (decision.requests === "none") {
    if (live.state === "present" && live.busy !== undefined) return watch(situation, progress, live);
    return end(decided, { applied: remembered(type, spec, goal.applied, live) });
  }
  const deadline = situation.now + timeoutOf(spec, live.state === "present" ? "update" : "create");
  const planned = { ...intent(situation, judgement, live), deadline };
  if (decision.requests === "write") return begin(situation, decided, "put", { ...planned, stage: "write" });
  if (goal.obstructed) return end(decided, { obstructed: spec });
  return begin(situation, decided, "delete", { ...planned, stage: "clear" });
}

function changedMeanwhile(situation: Situation, progress: Progress): Outcome {
  if (situation.task.pinned) {
    return conflict(
      situation,
      progress,
      "The plan is stale: someone changed it since the plan was made.",
      "Plan again.",
    );
  }
  const created = progress.live?.state !== "present";
  return conflict(
    situation,
    progress,
    `Someone else ${created ? "created" : "changed"} it just before the write, and their version was left as it is.`,
    created ? "Set adopt: true to take it over." : "Plan again to see their change.",
  );
}

/** Unchanged means resend, equal to the intent means ours, and anything else is a conflict. */
function resumeWrite(situation: Situation, progress: Progress, live: Observation): Outcome {
  const { task } = situation;
  const { live: expected = live, uncertain, prepared } = progress;
  if (live.state === "present" && live.busy !== undefined && uncertain) return watch(situation, progress, live);

  if (prepared || (uncertain && expected.state === "soft-deleted" && live.state === "present")) {
    // What our own preparation (a recovery, a stop) brought about is ours to write over.
    const recovered =
      expected.state === "present" ? {} : { applied: undefined, spec: { ...task.spec, adopt: true as const } };
    const judgement = judgeNow(situation, live, { ...recovered, forceReplace: false });
    if (judgement.verdict.action === "conflict") return conflict(situation, progress, judgement.verdict.reason);
    const next = { ...progress, ...intent(situation, judgement, live) };
    // A recovered object's hidden content cannot be compared, so it is written anew.
    const { address, body } = task.spec;
    const hidden = situation.type.rules(address, body).writeOnly.flatMap((pattern) => findAll(body, pattern));
    if (expected.state !== "present" && hidden.length > 0) return begin(situation, next, "put", { differences: [] });
    return judgement.decision.requests === "none" ? afterWrite(situation, next, {}) : begin(situation, next, "put", {});
  }
  if (isUnchanged(expected, live)) return enter(situation, progress, "put", { live });

  if (live.state === "present") {
    if (uncertain && isOurs(situation, progress, live)) {
      return afterWrite(situation, progress, { version: live.version }, live);
    }
    if (expected.state === "present" && sameJson(expected.body, live.body)) {
      return enter(situation, progress, "put", { live });
    }
  }
  if (task.pinned || expected.state !== "present") return changedMeanwhile(situation, progress);
  const judgement = judgeNow(situation, live);
  if (judgement.decision.requests === "none" && judgement.verdict.action !== "conflict") {
    return afterWrite(situation, { ...progress, ...intent(situation, judgement, live) }, {});
  }
  // Their change is to fields that we do not manage, such as a flag's toggle.
  const sameWork = JSON.stringify(judgement.decision.differences) === JSON.stringify(progress.differences);
  if (sameWork) return enter(situation, progress, "put", intent(situation, judgement, live));
  return changedMeanwhile(situation, progress);
}

function resumeDelete(situation: Situation, progress: Progress, live: Observation): Outcome {
  const { task, type, owner } = situation;
  const purge = task.goal.kind === "remove" && task.goal.purge && type.softDeletes;
  if (owner !== undefined && owner.stack !== task.stack) return end(progress, { gone: true });
  if (live.state === "absent" && purge && progress.uncertain && progress.attempts <= 2 * PATIENT_READS) {
    // Between a delete and its showing among the deleted, it reads as absent although it still needs its purge.
    return wait(situation, progress, "check", backOff(progress.attempts), "Waiting for the deletion to show");
  }
  if (live.state === "absent" || (live.state === "soft-deleted" && !purge)) return afterDelete(situation, progress);
  const guarded = task.pinned === true || progress.stage === "clear";
  const ours = progress.prepared === true || progress.uncertain === true || live.state !== "present";
  if (guarded && !ours && progress.live !== undefined && !isUnchanged(progress.live, live)) {
    return changedMeanwhile(situation, progress);
  }
  return enter(situation, progress, "delete", { live, prepared: undefined });
}

export function afterDelete(situation: Situation, progress: Progress): Outcome {
  if (progress.stage !== "clear") return end(progress, { gone: true });
  const deadline = situation.now + timeoutOf(situation.task.spec, "create");
  const fresh = { live: { state: "absent" } as const, differences: [], remoteId: undefined, readAt: situation.now };
  return begin(situation, progress, "put", { ...fresh, stage: "write", cleared: true, deadline });
}

/** `live` is given when it is known to be the resource as our write left it. */
export function afterWrite(
  situation: Situation,
  before: Progress,
  written: NonNullable<Progress["written"]>,
  live?: Present,
): Outcome {
  const progress = { ...before, written };
  if (situation.type.driver.finish !== undefined) return begin(situation, progress, "put", { stage: "finish" });
  return live === undefined ? begin(situation, progress, "readback", {}) : settle(situation, progress, live);
}

function onReadBack(situation: Situation, progress: Progress, live: Observation): Outcome {
  const { task, now } = situation;
  const again = (): Outcome =>
    wait(situation, progress, "readback", backOff(progress.attempts), "Waiting for the write to show in a read");
  if (live.state !== "present") {
    const since = Date.parse(progress.timeline.at(-1)?.at ?? "");
    if (now - since < timeoutOf(task.spec, "read")) return again();
    const message = "The service accepted the write, but a read does not find the resource. Its record is kept.";
    return giveUp(situation, progress, { message, code: "ReadBackMissing", next: "Apply again." });
  }
  const version = progress.written?.version;
  if (version !== undefined && version === live.version) return settle(situation, progress, live);
  const { live: before = live } = progress;
  const lagging = isUnchanged(before, live) && (version !== undefined || (progress.differences ?? []).length > 0);
  const matches = isOurs(situation, progress, live);
  if (matches && !(lagging && live.version !== undefined)) return settle(situation, progress, live);
  if (progress.attempts < PATIENT_READS && (lagging || version !== undefined)) return again();
  if (matches || version === undefined) return settle(situation, progress, live);
  // It is someone else's later write, and must not become the baseline that excuses differences.
  const message = "The write succeeded, but someone else changed the resource before it could be read back.";
  return endInFailure(situation, progress, { message, code: "Conflict", next: "Plan again to see their change." });
}

function settle(situation: Situation, progress: Progress, live: Present): Outcome {
  const { task, type } = situation;
  const { spec, goal } = task;
  if (live.failed !== undefined) {
    return endInFailure(
      situation,
      progress,
      describeFailure(new ServiceError("refused", live.failed), type, [spec], live),
    );
  }
  const earlier = goal.kind === "converge" ? goal.applied : undefined;
  const once = progress.written?.once ?? (progress.live?.state === "present" ? earlier?.once : undefined);
  const known = { spec, output: { value: {} }, ...earlier, once, remoteId: progress.remoteId };
  const notes = alterations({ type, spec, body: progress.body ?? spec.body, live });
  return end(progress, {
    applied: remembered(type, spec, known, live),
    rebuilt: progress.cleared,
    notes: notes.length > 0 ? notes : undefined,
  });
}
