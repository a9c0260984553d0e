// The only part of a task that talks to the service. What the answer means is decided elsewhere, without I/O.
import { digest } from "../../core/ids.ts";
import { sameJson, type JsonObject } from "../../core/json.ts";
import { SECOND } from "../../core/time.ts";
import { applyUnblockingUpdate } from "../../planning/decide/blocked-delete.ts";
import type { EndpointSession, Observation, DriverAnswer as DriverProgress, ResourceType } from "../../model/driver.ts";
import type { CallKind } from "../../model/stack.ts";
import { callFor, readCall, type Reading } from "./line.ts";
import type { Progress, Task } from "./task.ts";

/** A read older than this is made again before a write that the service cannot guard. */
const FRESH_MS = SECOND / 2;
const ABSENT: Observation = { state: "absent" };

export type Answer =
  | { kind: "read"; live: Observation }
  | { kind: "step"; step: DriverProgress }
  /** `sent` says whether a request that changes something may have left. */
  | { kind: "error"; error: unknown; sent: boolean };

export function isUnchanged(before: Observation, after: Observation): boolean {
  if (before.state !== "present" || after.state !== "present") {
    return before.state !== "present" && after.state !== "present";
  }
  return before.version === after.version && sameJson(before.body, after.body);
}

export function readingFor(task: Task, type: ResourceType, progress: Progress): Reading {
  const readOnly = task.goal.kind === "lookup" || progress.phase === "readback";
  return { type, spec: task.spec, remoteId: progress.remoteId, readOnly };
}

function operationOf({ stage, live }: Progress): CallKind {
  if (stage === "clear" || stage === "remove") return "delete";
  return live?.state === "present" ? "update" : "create";
}

/** The declared body, with the members that the unblocking update touches as they were found. */
function bodyBeforeUnblocking({ spec }: Task, { first }: Progress): JsonObject {
  const found = first?.state === "present" ? first.body : {};
  const touched = Object.entries(found).filter(([key]) => Object.hasOwn(spec.whenDeleteBlocked?.update ?? {}, key));
  return { ...spec.body, ...Object.fromEntries(touched) };
}

function bodyToSend(task: Task, progress: Progress): JsonObject {
  if (progress.stage === "write") return progress.body ?? task.spec.body;
  const before = bodyBeforeUnblocking(task, progress);
  if (progress.stage === "restore") return before;
  return applyUnblockingUpdate(before, task.spec.whenDeleteBlocked?.update ?? {});
}

function needsFreshRead(task: Task, type: ResourceType, progress: Progress): boolean {
  if (Date.now() - (progress.readAt ?? 0) < FRESH_MS) return false;
  if (progress.stage === "write") return !type.conditional[progress.live?.state === "present" ? "update" : "create"];
  return !type.conditional.delete && (progress.stage === "clear" || (progress.stage === "remove" && !!task.pinned));
}

function send(task: Task, type: ResourceType, progress: Progress, session: EndpointSession): Promise<DriverProgress> {
  const { driver } = type;
  const { stage, live = ABSENT, differences = [] } = progress;
  const call = callFor(task.spec, operationOf(progress), session, progress.remoteId);
  const nothing = Promise.resolve<DriverProgress>({ kind: "done" });
  if (stage === "finish") return driver.finish?.(call, progress.first ?? ABSENT) ?? nothing;
  if (stage === "refresh") return driver.afterRebuild?.(call) ?? nothing;
  if (progress.phase === "delete") {
    return driver.remove(call, { live, purge: task.goal.kind === "remove" && task.goal.purge });
  }
  const body = bodyToSend(task, progress);
  const whole = [{ path: [], field: "", before: live.state === "present" ? live.body : null, after: body }];
  const token = digest(`${task.stack} ${task.run} ${task.id} ${String(stage)} ${String(progress.round ?? 0)}`);
  return driver.write(call, { body, live, differences: stage === "write" ? differences : whole, token });
}

/** Carries out the put, delete or poll phase. `onSend` is called as a request that changes something is admitted. */
export async function act(
  task: Task,
  type: ResourceType,
  progress: Progress,
  session: EndpointSession,
  onSend: () => void,
): Promise<Answer> {
  if (progress.phase === "poll") {
    const call = callFor(task.spec, "read", session, progress.remoteId);
    return { kind: "step", step: await type.driver.poll(call, progress.operation ?? null) };
  }
  if (progress.live !== undefined && needsFreshRead(task, type, progress)) {
    const live = await type.driver.read(readCall({ ...readingFor(task, type, progress), readOnly: true }, session));
    if (!isUnchanged(progress.live, live)) return { kind: "read", live };
  }
  onSend();
  return { kind: "step", step: await send(task, type, progress, session) };
}
