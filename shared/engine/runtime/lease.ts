import pLimit from "p-limit";
import type { Clock } from "../../core/clock.ts";
import { LeaseLost, type Head, type Partitions } from "../../storage/partitions.ts";
import type { Row } from "../../storage/table.ts";
import type { Alarms } from "./alarms.ts";

const UNLEASED_MS = 100;

export interface LeaseDependencies {
  partitions: Partitions;
  alarms: Alarms;
  clock: Clock;
  leaseMs: number;
}

/** The right to write one actor's head. Every write renews it, and a watchdog is always due just after it ends. */
export class Lease {
  head: Head;
  readonly #actor: string;
  readonly #parts: LeaseDependencies;
  readonly #ended = new AbortController();
  readonly #inOrder = pLimit(1);
  #callOffTimers: (() => void)[] = [];
  #isRequested = false;
  #renewal: Promise<void> | undefined;
  #hasCalledOut = false;
  #isReleased = false;

  constructor(actor: string, head: Head, parts: LeaseDependencies) {
    this.#actor = actor;
    this.head = head;
    this.#parts = parts;
  }

  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  get isLost(): boolean {
    return this.signal.aborted && !this.#isReleased;
  }

  /** Most turns reach their first commit at once, and that takes the lease. One that is slower takes it on the way. */
  async begin(): Promise<void> {
    const { alarms, leaseMs } = this.#parts;
    this.head = {
      ...this.head,
      watchAt: await alarms.watch(this.#actor, this.#parts.clock.now() + leaseMs, this.head.watchAt),
    };
    const take = (): void => {
      if (!this.#isRequested) this.#renewQuietly();
    };
    this.#callOffTimers = [this.#parts.clock.after(UNLEASED_MS, take)];
  }

  write(changes: Partial<Head> = {}, add?: Row[], remove?: string[]): Promise<void> {
    this.#isRequested = true;
    return this.#inOrder(async () => {
      this.#endIfLapsed();
      this.signal.throwIfAborted();
      const { alarms, leaseMs } = this.#parts;
      const leasedUntil = this.#parts.clock.now() + leaseMs;
      const watchAt = await alarms.watch(this.#actor, leasedUntil, this.head.watchAt);
      await this.#replaceHead({ ...changes, leasedUntil, watchAt }, add, remove);
      this.#keepAlive(leasedUntil);
    });
  }

  release(changes: Partial<Head>, add?: Row[], remove?: string[]): Promise<void> {
    return this.#inOrder(async () => {
      this.signal.throwIfAborted();
      await this.#replaceHead({ ...changes, leasedUntil: undefined }, add, remove);
      this.#isReleased = true;
      this.end();
    });
  }

  /**
   * Ends the turn where it stands. Returns whether another worker may take over at once. It may not if a request has
   * left, since that can still land: the lease is then left to run out, as after a kill.
   */
  async giveUp(): Promise<boolean> {
    if (this.#hasCalledOut || this.signal.aborted) {
      this.end();
      return false;
    }
    this.end();
    await this.#inOrder(() => this.#replaceHead({ leasedUntil: this.#parts.clock.now() }));
    return true;
  }

  /** Resolves with at least half of the lease left, so that a request has ended long before anyone takes over. */
  async hold(): Promise<void> {
    this.signal.throwIfAborted();
    while ((this.head.leasedUntil ?? 0) - this.#parts.clock.now() < this.#parts.leaseMs / 2) await this.#renew();
    this.#hasCalledOut = true;
  }

  /** Stops renewing, and aborts whatever is still under way. */
  end(reason: unknown = new LeaseLost(`The lease on ${this.#actor} ran out.`)): void {
    for (const callOff of this.#callOffTimers) callOff();
    this.#ended.abort(reason);
  }

  async #replaceHead(changes: Partial<Head>, add?: Row[], remove?: string[]): Promise<void> {
    const next = { ...this.head, ...changes };
    this.head = await this.#parts.partitions.write(this.#actor, next, add, remove).catch((error: unknown) => {
      this.end(error);
      throw error;
    });
  }

  /** A turn that has made no request may go on past its lease, since its next write tells whether anyone took over. */
  #endIfLapsed(): void {
    if (this.#hasCalledOut && this.#parts.clock.now() >= (this.head.leasedUntil ?? Infinity)) this.end();
  }

  #renew(): Promise<void> {
    return (this.#renewal ??= this.write().finally(() => (this.#renewal = undefined)));
  }

  #renewQuietly(): void {
    this.#renew().catch(this.end.bind(this));
  }

  #keepAlive(leasedUntil: number): void {
    for (const callOff of this.#callOffTimers) callOff();
    if (this.signal.aborted) return;
    const left = leasedUntil - this.#parts.clock.now();

    // After a stall timers fire before any socket is served, so requests that were about to leave are stopped.
    this.#callOffTimers = [
      this.#parts.clock.after(left - (this.#parts.leaseMs * 2) / 3, () => this.#renewQuietly()),
      this.#parts.clock.after(left + 2, () => this.#endIfLapsed()),
    ];
  }
}
