// Each stack, each endpoint and the set of named locks is an actor: state that one leaseholder at a time may change,
// and that others reach only by mail. A behaviour says what an actor does; the runner leases, commits and sends.
import type { QueueName } from "../../core/names.ts";
import type { State } from "../../storage/state.ts";
import type { Mailbox } from "./actor-names.ts";

export interface Turn {
  readonly actor: string;
  readonly state: State;
  /** What the last holder's `summary` returned. */
  readonly summary: unknown;
  /** Aborted when the lease is lost or runs out. */
  readonly signal: AbortSignal;
  /** Mail leaves after the next commit, and arrives exactly once and in order. */
  send<Mail>(to: Mailbox<Mail>, mail: NoInfer<Mail>): void;
  commit(): Promise<void>;
  /** Takes in mail that has come since the last look, if that was a while ago. */
  checkMail(): Promise<void>;
  /** Whether this invocation may begin work that belongs to `queue`. */
  mayStart(queue: QueueName): boolean;
  /** Resolves once enough of the lease is left for a request to start; throws if it is lost. */
  holdLease(): Promise<void>;
}

export interface Next {
  /** When there is more to do, and whose work it is. */
  due?: { at: number; queue: QueueName };
  /** Calls are still under way, so the turn must go on. */
  busy?: boolean;
}

/** Lives for one turn. */
export interface Behaviour<Mail = never> {
  receive(mail: Mail): void | Promise<void>;
  work(): Next | Promise<Next>;
  summary?(): unknown;
  /** Drops what has outlived its retention. */
  tidy?(): void;
  /** The turn ended before its work was committed. */
  abandon?(): Promise<void>;
}

/** Bounds how long a cancel from another process goes unseen. */
export const MAIL_CHECK_MS = 200;
