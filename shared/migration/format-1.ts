// The shapes of format 1 that format 2 has changed. They are frozen: this is what released code has stored.
import type { Json, JsonObject } from "../core/json.ts";
import type { Goal, Task } from "../engine/endpoint/task.ts";
import type { ActiveRun, Findings, Instruction, Submission } from "../engine/stack/active-run.ts";
import type { Entry } from "../engine/stack/state.ts";
import type { Difference, Observation } from "../model/driver.ts";
import type { Verdict } from "../model/plan.ts";
import type { Failure, Phase, PhaseStart, RunResource, RunStatus } from "../model/run.ts";
import type { Declaration, Output, Spec } from "../model/stack.ts";
import type { Applied } from "../planning/decide/applied.ts";

export interface RunV1 extends Submission, Findings {
  kind: ActiveRun["kind"];
  generation: number;
  revision: number;
  started?: boolean;
  survey?: { at: number; fruitless: number; since: number; edits?: number };
  replace?: string[];
  allowDataLoss?: string[];
  pinned?: boolean;
  scheduled?: boolean;
  undeclared?: string[];
  stopping?: "cancelled" | "superseded";
  ended?: { status: RunStatus; at: number; error?: Failure; outputs: JsonObject };
}

export interface NodeV1 {
  goal: "converge" | "lookup" | "remove" | "refresh" | "claim" | "pass";
  view: RunResource;
  declaration: Declaration;
  fixed?: boolean;
  identity?: string;
  references?: string[];
  after?: string[];
  seen?: Observation;
  edits?: number;
  at?: string;
  locks?: string[];
  aside?: boolean;
  moves?: boolean;
  makesWayFor?: string[];
  remake?: boolean;
  unobstructed?: boolean;
  broken?: boolean;
  notBefore?: number;
  deadline?: number;
  tries?: number;
  entry?: Entry;
}

export interface TaskV1 extends Omit<Task, "item" | "goal" | "lockGroup"> {
  node: string;
  goal: Exclude<Goal, { kind: "complete" }> | { kind: "refresh"; remoteId?: string };
  job?: string;
}

export interface ProgressV1 {
  phase: Phase;
  stage?: "write" | "clear" | "remove" | "unblock" | "restore" | "finish" | "refresh" | "inspect";
  due: number;
  deadline?: number;
  attempts: number;
  troubledSince?: number;
  deniedSince?: number;
  waiting?: string;
  timeline: PhaseStart[];
  verdict?: Verdict;
  first?: Observation;
  live?: Observation;
  differences?: Difference[];
  body?: JsonObject;
  readAt?: number;
  round?: number;
  sending?: boolean;
  uncertain?: boolean;
  touched?: boolean;
  prepared?: boolean;
  operation?: Json;
  watching?: boolean;
  written?: { version?: string; once?: JsonObject };
  remoteId?: string;
  cleared?: boolean;
  blockedDeletes?: number;
  unblocked?: boolean;
  failure?: Failure;
  cancelled?: { touched: boolean };
  strikes?: number;
}

export interface ResultV1 {
  verdict?: Verdict;
  applied?: Applied;
  gone?: boolean;
  output?: Output;
  rebuilt?: boolean;
  obstructed?: Spec;
  cancelled?: boolean;
  error?: Failure;
  notes?: string[];
}

export type ReportV1 = { run: string; node: string; timeline: PhaseStart[] } & (
  { kind: "progress"; phase: Phase; waiting: { reason: string; until?: string } } | { kind: "result"; result: ResultV1 }
);

export interface JobV1 {
  locks: string[];
  endpoint: string;
  tasks: TaskV1[];
  running?: boolean;
  run: string;
}

export type MailV1 =
  | { kind: "submit"; submission: Submission; order: Instruction }
  | { kind: "task"; task: TaskV1 }
  | { kind: "ended"; job: string }
  | ReportV1
  | { kind: "cancel" | "recheck" | "throttled" | "poisoned" }
  | "tidy";
