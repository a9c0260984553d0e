// What a stack asks of an endpoint, how far it has got, and what comes back.
import type { Json, JsonObject, Path } from "../../core/json.ts";
import type { Difference, Observation, ResourceType } from "../../model/driver.ts";
import type { Verdict } from "../../model/plan.ts";
import type { Failure, Phase, RunResource } from "../../model/run.ts";
import type { Output, Spec } from "../../model/stack.ts";
import type { Applied } from "../../planning/decide/applied.ts";
import { collection } from "../../storage/state.ts";
import type { Throttling } from "./pacer.ts";

export type Goal =
  | {
      kind: "converge";
      applied?: Applied;
      forceReplace?: boolean;
      allowDataLoss?: boolean;
      repairing?: boolean;
      /** Other resources must be removed before this one can be rebuilt, so a rebuild is handed back. */
      obstructed?: boolean;
    }
  /** `keepClaim` is for a resource that is about to be made again. */
  | { kind: "remove"; purge: boolean; remoteId?: string; keepClaim?: boolean }
  | { kind: "release" }
  /** Takes ownership again, for a record from a backup. */
  | { kind: "claim"; secretPaths?: Path[] }
  | { kind: "lookup" }
  | { kind: "refresh"; remoteId?: string };

export interface Task {
  id: string;
  stack: string;
  run: string;
  node: string;
  spec: Spec;
  goal: Goal;
  /** What the plan read, which saves reading it again. */
  seen?: Observation;
  /** From a saved plan: it applies only to what was `seen`. */
  pinned?: boolean;
  /** It puts back what the run took away, so a cancel does not stop it. */
  owed?: boolean;
  /** Tasks of one job hold the same named locks, and so run one at a time. */
  job?: string;
  trace?: string;
}

export type Stage =
  | "write"
  /** The delete that comes before the write of a replacement. */
  | "clear"
  | "remove"
  /** `when_delete_blocked`: its update, and the undoing of it. */
  | "unblock"
  | "restore"
  | "finish"
  | "refresh"
  /** After a failed create: is anything left that must be remembered? */
  | "inspect";

export interface Progress {
  phase: Phase;
  /** Missing until the first read has decided what to do. */
  stage?: Stage;
  due: number;
  /** Missing until its turn comes. */
  deadline?: number;
  /** Setbacks or polls since the last step forward, and when they began. */
  attempts: number;
  troubledSince?: number;
  /** Since when this stage has been denied access. A read that is allowed does not end it. */
  deniedSince?: number;
  waiting?: string;
  timeline: RunResource["timeline"];

  /** The intent: what was decided, on which read, and what is to be sent if not the declared body. */
  verdict?: Verdict;
  first?: Observation;
  live?: Observation;
  differences?: Difference[];
  body?: JsonObject;
  /** When `live` was read, if that was here. */
  readAt?: number;
  /** Counts writes that are known to have ended, so that each new one gets its own idempotency token. */
  round?: number;

  /** Committed before a request that changes something. Found by another worker, it means `uncertain`. */
  sending?: boolean;
  /** A request of this stage may have landed. */
  uncertain?: boolean;
  /** Something may have been changed in any stage. */
  touched?: boolean;
  prepared?: boolean;
  operation?: Json;
  /** The operation was found running, rather than started here. */
  watching?: boolean;
  written?: { version?: string; once?: JsonObject };
  remoteId?: string;
  cleared?: boolean;
  blockedDeletes?: number;
  unblocked?: boolean;
  /** Set while cleaning up after a failure. */
  failure?: Failure;
  /** Asked to stop. `touched` says whether that holds even once it has changed something. */
  cancelled?: { touched: boolean };
  /** Workers that died while it was under way. */
  strikes?: number;
}

export interface Result {
  verdict?: Verdict;
  /** To remember, even beside an error. */
  applied?: Applied;
  gone?: boolean;
  /** Of a lookup; missing if it does not exist. */
  output?: Output;
  rebuilt?: boolean;
  /** The spec of a rebuild that is handed back, to be sent again once its way is clear. */
  obstructed?: Spec;
  cancelled?: boolean;
  error?: Failure;
  notes?: string[];
}

export type Outcome = { progress: Progress } | { result: Result; progress: Progress };

export interface Owner {
  stack: string;
  /** So that whoever looks the resource up treats them as secret too. */
  secretPaths?: Path[];
}

export const OWNERS = collection<Owner>("owner");

/** What the pure steps of a task look at. */
export interface Situation {
  task: Task;
  type: ResourceType;
  owner: Owner | undefined;
  now: number;
  accessWaitMs: number;
}

export interface Cancellation {
  kind: "cancel";
  run: string;
  /** Stop only what has not changed anything yet. */
  gently?: boolean;
}

export type EndpointMail =
  { kind: "task"; task: Task } | Cancellation | { kind: "throttled"; throttling: Throttling } | { kind: "poisoned" };

export type Report = { run: string; node: string; timeline: Progress["timeline"] } & (
  { kind: "progress"; phase: Phase; waiting?: RunResource["waiting"] } | { kind: "result"; result: Result }
);
