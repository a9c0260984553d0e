// What a stack's actor keeps. All of it is stored, so a change of shape is a change of format.
import type { KeySelection } from "../../core/glob.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Awaiting } from "../../language/compile/awaited.ts";
import type { Address, Observation } from "../../model/driver.ts";
import type { DriftInput, RunOptions } from "../../model/options.ts";
import type { FieldDiff } from "../../model/plan.ts";
import type { Failure, Run, RunResource, RunStatus, RunSummary } from "../../model/run.ts";
import type { Declaration, Output, Protection, Protections, ResourceRequest, Stack } from "../../model/stack.ts";
import type { HistoryItem } from "../../model/status.ts";
import type { Applied } from "../../planning/decide/applied.ts";
import { collection, type Collection } from "../../storage/state.ts";
import type { Report } from "../endpoint/task.ts";

/** One managed resource. Entries are kept by identity, so renaming a key touches nothing in Azure. */
export interface Entry {
  origin: "file" | "message";
  /** As last applied. Its `spec`, where it had one, is `applied.spec`. */
  declaration: Declaration;
  fixed?: boolean;
  /** Missing until a write has been accepted; `address` is kept until then. */
  applied?: Applied;
  address?: Address;
  /** Identities that its body names. */
  references?: string[];
  /** Of the apply or request that last declared it. */
  generation: number;
  /** Moves with every change to `applied` that a run makes, which outdates what a plan read. */
  edits: number;
  /** Its key has moved on to another resource, and it waits to be removed. */
  retired?: boolean;
  /** Why the last apply or request failed for it. */
  error?: Failure;
  drift?: Drift;
  /** It came from a backup, and the service has not been seen to hold what the backup says. */
  restored?: boolean;
  /** Repairs in a row that the next sweep found undone. */
  repairs?: { count: number; at: number };
  history: HistoryItem[];
}

export interface Drift {
  status: "drifted" | "unknown";
  reason: string;
  diff: FieldDiff[];
  /** Null if it is gone. */
  live?: JsonObject | null;
}

export interface Lookup {
  declaration: Declaration;
  address: Address;
  output: Output;
}

/** The place of a request among those for one key. It outlives the resource, as its tombstone. */
export interface RequestStamp {
  sequence: number;
  insertedAt: number;
  messageId: string;
  /** Finer than `insertedAt`, but by the sender's clock. */
  sentAt?: number;
  /** It came over HTTP, and so was taken in as it was sent. */
  direct?: boolean;
  /** No other request was in the queue when it was taken in. */
  alone?: boolean;
}

/** The place of an apply or destroy among the requests of its stack. */
export interface Precedence {
  generation: number;
  /** Requests that were put in the queue before this time are older, whenever they arrive. */
  cutoff: number;
}

export interface StackMeta {
  generation: number;
  /** Something was applied, and it has not been destroyed since. */
  exists?: boolean;
  lastSweep?: number;
  /** The latest apply and destroy of the whole stack. */
  lastApply?: Precedence;
  lastDestroy?: Precedence;
}

export interface ApplyInstruction {
  /** Missing for a destroy. */
  stack?: Stack;
  /** Of the file that a destroy was given. */
  protections?: Protections;
  options: RunOptions;
  /** Made with the plan key: expressions see every secret output as not known. */
  hideSecrets?: boolean;
  /** Made with the plan key: see `withheld.ts`. A saved plan is checked by the rules that it was made under. */
  withhold?: boolean;
  /** Of a plan that was made without some sensitive values. */
  awaiting?: Awaiting;
  /** Of the apply of such a plan: the stack that was planned, where `stack` has the values too. */
  planned?: Stack;
  /** Of a saved plan: a digest of what it saw, for each step that it touches or reads. */
  fingerprints?: Record<string, string>;
}

export interface Backup {
  format: number;
  stack: string;
  file?: StackFile;
  groups: [string, string[]][];
  entries: Entry[];
  lookups: Lookup[];
  stamps: [string, RequestStamp][];
}

export type Instruction =
  | ({ kind: "apply" | "destroy" } & ApplyInstruction)
  /** A plan that had to wait for an endpoint. */
  | ({ kind: "plan"; seen: [string, Observation][]; retryAt: number } & ApplyInstruction)
  /** `identities` are for a re-check after a worker stalled. */
  | ({ kind: "drift" | "repair"; scheduled?: boolean; identities?: string[] } & DriftInput)
  | { kind: "request"; request: ResourceRequest; stamp: RequestStamp }
  | { kind: "restore"; backup: Backup };

export interface Submission {
  id: string;
  createdAt: number;
  requestId?: string;
  /** Of a request: a digest of what it asks for. */
  fingerprint?: string;
  planId?: string;
  /** Of an apply or destroy: see `Precedence`. */
  cutoff?: number;
  trace?: string;
}

export interface ActiveRun extends Submission {
  kind: Instruction["kind"];
  generation: number;
  revision: number;
  /** Its nodes have been made. */
  started?: boolean;
  /** When its reads are next tried, and how many rounds of them have got nowhere. */
  survey?: { at: number; fruitless: number; since: number; edits?: number };
  replacing?: KeySelection;
  consented?: KeySelection;
  pinned?: boolean;
  scheduled?: boolean;
  /** Lookups and groups to forget at its end. */
  undeclared?: string[];
  /** A check found something that the one before had not. */
  news?: boolean;
  /** Resources that needed nothing, and so have no node. */
  unchanged: number;
  skipped: string[];
  stopping?: "cancelled" | "superseded";
  ended?: { status: RunStatus; at: number; error?: Failure; outputs: Run["outputs"] };
}

/** One piece of a run's work. */
export interface WorkItem {
  /** `pass` only keeps the order between its neighbours. */
  goal: "converge" | "lookup" | "remove" | "refresh" | "claim" | "pass";
  view: RunResource;
  /** For a removal, only its key and group. */
  declaration: Declaration;
  /** It had a `spec`, which went with its task. */
  fixed?: boolean;
  identity?: string;
  references?: string[];
  /** Of a removal: what the file or message in hand says about it, and why it may be an accident. */
  written?: Protection;
  doubt?: string;
  /** Of a request: its place among the others. */
  insertedAt?: number;
  /** Nodes of the same run that must succeed first, beside what it depends on. */
  after?: string[];
  seen?: Observation;
  /** Of its entry when `seen` was read. */
  edits?: number;
  /** The endpoint that has its task. */
  at?: string;
  locks?: string[];
  /** Part of another node's change, so left out of the summary. */
  aside?: boolean;
  /** Its key leaves another resource behind, which makes it a replacement whatever its own task does. */
  moves?: boolean;
  /** Of a removal for a rebuild: the identities whose delete it blocks for as long as it names one of them. */
  makesWayFor?: string[];
  /** It makes again, as last applied, what made way for a rebuild, however that ended. */
  remake?: boolean;
  /** A rebuild whose way has been cleared. */
  unobstructed?: boolean;
  /** It failed, or was skipped for a failure, so its dependents are skipped. */
  broken?: boolean;
  notBefore?: number;
  deadline?: number;
  tries?: number;
  entry?: Entry;
}

export type StackFile = Pick<Stack, "context" | "outputs" | "vacant">;

export type StackMail =
  | { kind: "submit"; submission: Submission; order: Instruction }
  | { kind: "cancel"; run: string }
  | { kind: "recheck"; identity: string }
  | Report;

/** The key on shelves that hold one value. */
export const ONLY = "";
export const META = collection<StackMeta>("meta");
export const FILE = collection<StackFile>("file");
/** The keys of each `for_each` resource, in declared order. */
export const GROUPS = collection<string[]>("group");
export const ENTRIES = collection<Entry>("entry");
export const LOOKUPS = collection<Lookup>("lookup");
export const STAMPS = collection<RequestStamp & { generation: number; run?: string }>("stamp");
/** Keys that an apply has removed or targeted. For the rest, `Meta` says when they were last decided. */
export const DECIDED = collection<Precedence>("decided");
export const RUNS = collection<ActiveRun>("run");
export const ORDERS = collection<Instruction>("order");
export const RECENT = collection<RunSummary>("recent");

export const itemsOf = (run: string): Collection<WorkItem> => collection(`node ${run}`);
/** Reads that a run has made and need not repeat while it waits for the rest. */
export const seenBy = (run: string): Collection<Observation> => collection(`seen ${run}`);

export function isOver({ view }: WorkItem): boolean {
  return view.status === "succeeded" || view.status === "failed" || view.status === "skipped";
}
