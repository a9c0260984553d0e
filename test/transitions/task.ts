// Takes one task through the pure transitions. Nothing is sent: each event says what the service answered.
import { onAnswer, onRead } from "../../shared/engine/endpoint/phases/index.ts";
import type { Owner } from "../../shared/engine/endpoint/owners.ts";
import { stopShort } from "../../shared/engine/endpoint/giving-up.ts";
import { mustStop, operationAt, type Progress } from "../../shared/engine/endpoint/progress.ts";
import { onFailedCall } from "../../shared/engine/endpoint/retries.ts";
import type { Goal, Task } from "../../shared/engine/endpoint/task.ts";
import { moveTo, type TaskContext, type Transition } from "../../shared/engine/endpoint/transitions.ts";
import { compileStack } from "../../shared/language/compile/compile.ts";
import { ServiceError, type DriverAnswer, type ErrorKind, type Observation } from "../../shared/model/driver.ts";
import type { Applied } from "../../shared/planning/decide/applied.ts";
import { loadCatalogue } from "../../shared/services/catalogue/catalogue.ts";
import { dataset, key, secret } from "../engine/stacks.ts";

export const ACCESS_WAIT_MS = 60_000;
export const START = Date.parse("2030-01-01T00:00:00Z");

const credential = { getToken: () => Promise.reject(new Error("These tests call no service.")) };
const catalogue = await loadCatalogue({ credential, allowedHosts: [], environment: {} });

const specOf = (resource: object) =>
  compileStack({ stack: "ours", resources: { it: resource } } as any, catalogue).declarations[0]!.spec!;

export const kv = (value: string, more = {}) => key("shop", "k", value, more);
export const vaultSecret = (value: string) => secret("shop", "s", value);
export const trigger = (description: string) => ({
  ...dataset("shop", "t", description),
  type: "Microsoft.Synapse/workspaces/triggers@2020-12-01",
});

export function applied(resource: object, more: Partial<Applied> = {}): Applied {
  const spec = specOf(resource);
  return { spec, baseline: spec.body, version: "1", output: { value: {} }, ...more };
}

export interface Subject extends Pick<Task, "pinned"> {
  resource: object;
  goal: Goal;
  owner?: Owner;
}

export const creating = (resource: object): Subject => ({ resource, goal: { kind: "converge" } });
export const updating = (from: object, resource: object, forceReplace = false): Subject => ({
  resource,
  goal: { kind: "converge", applied: applied(from), forceReplace, allowDataLoss: true },
});
export const removing = (resource: object, purge = false): Subject => ({ resource, goal: { kind: "remove", purge } });

export type Event = (context: TaskContext) => Transition;

const read =
  (live: Observation): Event =>
  (context) =>
    onRead(context, live);
const answer =
  (given: DriverAnswer): Event =>
  (context) =>
    onAnswer(context, given);

export const absent = read({ state: "absent" });
export const softDeleted = read({ state: "soft-deleted" });
export const holds = (value: string, version: string, more = {}) =>
  read({ state: "present", body: { value }, version, ...more });
export const triggerIs = (runtimeState: string, description: string, version: string) =>
  read({ state: "present", body: { properties: { type: "Json", description, runtimeState } }, version });

export const done = (more = {}) => answer({ kind: "done", ...more });
export const prepared = answer({ kind: "prepared" });
export const pending = (retryAfterMs?: number) => answer({ kind: "pending", operation: "handle", retryAfterMs });

export const throws =
  (error: unknown): Event =>
  (context) => {
    const { phase } = context.progress.position;
    const sent = phase === "put" || phase === "delete";
    return onFailedCall(context, { error, sent, accessWaitMs: ACCESS_WAIT_MS, chance: 0.5 });
  };
export const fails = (kind: ErrorKind, message = "no", details = {}) =>
  throws(new ServiceError(kind, message, details));

/** As the endpoint's actor takes a cancellation. It holds for the later events too. */
export const cancel =
  (stop: Progress["stop"] = "when-waiting"): Event =>
  ({ progress }) => ({ kind: "continue", progress: { ...progress, stop } });
/** Its first read found nothing to do but to await the service, whatever the next read will find. */
export const awaitOther: Event = (context) =>
  moveTo(context, { phase: "poll", purpose: "await", handle: "theirs", then: { phase: "check", purpose: "decide" } });
export const timeIsUp: Event = stopShort;
export const after =
  (ms: number, event: Event): Event =>
  (context) =>
    event({ ...context, now: context.now + ms });
export const times = (count: number, ...events: Event[]) => Array.from({ length: count }, () => events).flat();

/** Where the events lead: `at` is the phase and step, or how the task ended. `pause` is the wait before it goes on. */
export function follow({ resource, goal, owner, pinned }: Subject, events: Event[]) {
  const spec = specOf(resource);
  let context: TaskContext = {
    task: { id: "task", stack: "ours", run: "run", item: "it", spec, goal, pinned },
    type: catalogue.find(spec.address.type)!,
    owner,
    now: START,
    progress: {
      position: { phase: "check", purpose: "decide" },
      due: START,
      setbacks: { count: 0 },
      timeline: [],
      strikes: 0,
    },
  };
  for (const [i, event] of events.entries()) {
    let transition = event(context);
    if (transition.kind === "continue" && mustStop(transition.progress)) {
      transition = stopShort({ ...context, progress: transition.progress });
    }
    if (transition.kind === "end") {
      if (i < events.length - 1) throw new Error(`It ended at event ${i}: ${JSON.stringify(transition.result)}`);
      return { ...transition.result, at: transition.result.kind };
    }
    const now = i < events.length - 1 ? transition.progress.due : context.now;
    context = { ...context, now, progress: transition.progress };
  }
  const { position, due, ...progress } = context.progress;
  const operation = operationAt(position);
  const step = operation && ("name" in operation.step ? operation.step.name : operation.step.kind);
  const at = [position.phase, step ?? ("purpose" in position ? position.purpose : [])].flat().join(" ");
  return { ...progress, ...operation, at, pause: due - context.now };
}

/** Its reason, the task, what happens to it, and where that must lead. */
export type Row = [string, Subject, Event[], { at: string } & Record<string, unknown>];
