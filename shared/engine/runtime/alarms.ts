// The durable timer: a queue message that stays invisible until its time.
import { LRUCache } from "lru-cache";
import type { Clock } from "../../core/clock.ts";
import { QUEUES, type QueueName } from "../../core/names.ts";
import { FORMAT } from "../../storage/format.ts";
import type { Queues } from "../../storage/queues.ts";

/** Trimtab's own messages name work and carry no body, so a repeated or late one is harmless. */
export type Signal =
  | { kind: "wake"; actor: string; at?: number }
  | { kind: "sweep"; stack: string }
  | { kind: "tidy"; actor: string }
  | { kind: "expire" };

export class Alarms {
  readonly #queues: Queues;
  readonly #clock: Clock;
  readonly #leaseMs: number;
  readonly #watchdogs = new LRUCache<string, { at: number; sent: Promise<void> }>({ max: 10_000 });

  constructor(queues: Queues, leaseMs: number, clock: Clock) {
    this.#clock = clock;
    this.#queues = queues;
    this.#leaseMs = leaseMs;
  }

  signal(queue: QueueName, signal: Signal, delayMs?: number): Promise<void> {
    return this.#queues.send(queue, { format: FORMAT, ...signal }, delayMs);
  }

  wake(actor: string, queue: QueueName, at?: number): Promise<void> {
    return this.signal(queue, { kind: "wake", actor, at }, at === undefined ? 0 : at - this.#clock.now());
  }

  /**
   * Makes sure that the actor is woken soon after `time`, even if this process dies and the host keeps its messages
   * hidden for ten minutes. `known` is a watchdog that is already on its way. Returns when the watchdog comes.
   */
  async watch(actor: string, time: number, known = 0): Promise<number> {
    const slack = this.#leaseMs / 2;
    const covers = (at: number): boolean => at >= time && at <= time + slack;
    if (covers(known)) return known;
    let watchdog = this.#watchdogs.get(actor);
    if (watchdog === undefined || !covers(watchdog.at)) {
      const at = time + slack;
      watchdog = { at, sent: this.wake(actor, QUEUES.advance, at) };
      this.#watchdogs.set(actor, watchdog);
    }
    await watchdog.sent.catch((error: unknown) => {
      this.#watchdogs.delete(actor);
      throw error;
    });
    return watchdog.at;
  }

  /** Covers work that is about to be recorded. */
  async guard(actor: string): Promise<void> {
    await this.watch(actor, this.#clock.now() + this.#leaseMs);
  }
}
