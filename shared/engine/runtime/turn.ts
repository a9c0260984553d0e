import type { Clock } from "../../core/clock.ts";
import { append } from "../../core/collections.ts";
import type { QueueName } from "../../core/names.ts";
import { overflowOf } from "../../storage/documents.ts";
import { appendSegment, isBloated, isWorthRewriting, type Journal } from "../../storage/journal.ts";
import type { Head, Partitions } from "../../storage/partitions.ts";
import { collection, State } from "../../storage/state.ts";
import type { StoredRow } from "../../storage/table.ts";
import type { Mailbox } from "./actor-names.ts";
import type { Behaviour, Turn } from "./behaviour.ts";
import type { Lease } from "./lease.ts";

/** Mail from an actor is numbered, so that the receiver can take each letter once and in order. */
export interface Letter {
  from?: { actor: string; number: number };
  messages: unknown[];
}

export interface Outgoing {
  to: string;
  name: string;
  letter: Letter;
}

/** The one message that every actor understands. */
export const TIDY = "tidy";

export const OUTBOX = collection<Outgoing>("outbox");
const LETTERS_SENT = collection<number>("sent");
const LETTERS_READ = collection<number>("read");

/** One leaseholder's stay with an actor: its working state, the mail that it has read, and its commits. */
export class LeasedTurn implements Turn {
  readonly actor: string;
  readonly state: State;
  readonly behaviour: Behaviour;
  readonly mayStart: (queue: QueueName) => boolean;

  readonly #fetchMail: () => Promise<StoredRow[]>;
  readonly #lease: Lease;
  readonly #partitions: Partitions;
  readonly #clock: Clock;
  #journal: Journal;
  /** Write the whole state afresh at the next commit. */
  #rewrite = false;
  #read: StoredRow[] = [];
  #unsent = new Map<string, unknown[]>();

  constructor(parts: {
    actor: string;
    lease: Lease;
    journal: Journal;
    partitions: Partitions;
    clock: Clock;
    mayStart: (queue: QueueName) => boolean;
    fetchMail: () => Promise<StoredRow[]>;
    behaviourFor: (turn: Turn) => Behaviour;
  }) {
    this.actor = parts.actor;
    this.#lease = parts.lease;
    this.#journal = parts.journal;
    this.#partitions = parts.partitions;
    this.#clock = parts.clock;
    this.mayStart = parts.mayStart;
    this.#fetchMail = parts.fetchMail;
    this.state = new State(parts.journal.collections);
    this.behaviour = parts.behaviourFor(this);
  }

  get summary(): unknown {
    return this.#lease.head.summary;
  }

  get signal(): AbortSignal {
    return this.#lease.signal;
  }

  get hasMailToSend(): boolean {
    return this.#unsent.size > 0 || this.state.all(OUTBOX).size > 0;
  }

  holdLease(): Promise<void> {
    return this.#lease.hold();
  }

  send<Mail>(to: Mailbox<Mail>, mail: Mail): void {
    append(this.#unsent, to, mail);
  }

  async checkMail(): Promise<void> {
    await this.read(await this.#fetchMail());
  }

  async read(mail: StoredRow[]): Promise<void> {
    for (const row of mail) {
      // A row stays in the table until the commit that follows its reading.
      if (this.#read.some(({ rowKey }) => rowKey === row.rowKey)) continue;
      const { from, messages } = JSON.parse(await this.#partitions.documents.unpack(row)) as Letter;
      if (from !== undefined) {
        const expected = (this.state.get(LETTERS_READ, from.actor) ?? 0) + 1;
        // One that is early stays for later, and one that is repeated is dropped.
        if (from.number < expected) this.#read.push(row);
        if (from.number !== expected) continue;
        this.state.set(LETTERS_READ, from.actor, from.number);
      }
      this.#read.push(row);
      for (const message of messages) {
        await (message === TIDY ? this.#tidy() : this.behaviour.receive(message as never));
      }
    }
  }

  async commit(): Promise<void> {
    if (this.state.changed || this.#unsent.size > 0 || this.#read.length > 0) await this.#save();
  }

  release(changes: Pick<Head, "due" | "watchAt">): Promise<void> {
    return this.#save(changes);
  }

  async #tidy(): Promise<void> {
    this.behaviour.tidy?.();
    this.#rewrite = isWorthRewriting(this.#journal, this.#partitions.documents.keyId);
    await this.#partitions.removeLeftovers(this.actor, this.#clock.now());
  }

  async #save(release?: Partial<Head>): Promise<void> {
    for (const [to, messages] of this.#unsent) {
      const number = (this.state.get(LETTERS_SENT, to) ?? 0) + 1;
      const name = `${this.actor}-${String(number).padStart(12, "0")}`;
      this.state.set(LETTERS_SENT, to, number);
      this.state.set(OUTBOX, `${to} ${name}`, { to, name, letter: { from: { actor: this.actor, number }, messages } });
    }
    this.#unsent.clear();
    const read = this.#read.splice(0);
    const cut = this.state.cut();
    const rewrite = this.#rewrite || (release !== undefined && isBloated(this.#journal, cut.collections));
    this.#rewrite = false;
    const { documents } = this.#partitions;
    const appended =
      rewrite || cut.touched.size > 0
        ? await appendSegment(documents, this.actor, this.#journal, cut, rewrite)
        : undefined;
    const { journal = this.#journal, dropped = [] } = appended ?? {};
    const revision = this.#lease.head.revision + (appended ? 1 : 0);
    const changes = {
      ...release,
      revision,
      segments: journal.segments.map((segment) => segment.rowKey),
      summary: this.behaviour.summary?.(),
    };
    const spent = [...read, ...dropped].map((row) => row.rowKey);
    const rows = appended && [appended.row];
    if (release) await this.#lease.release(changes, rows, spent);
    else await this.#lease.write(changes, rows, spent);
    this.#journal = journal;
    this.#partitions.remember(this.actor, revision, journal);
    await documents.removeAll([...read.flatMap(overflowOf), ...dropped.flatMap((segment) => segment.overflow)]);
  }
}
