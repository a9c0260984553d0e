// Requests that are made while an HTTP caller waits, and so have no durable timer to wait on.
import { setMaxListeners } from "node:events";
import type { Clock } from "../../core/clock.ts";
import { SECOND } from "../../core/time.ts";
import { ServiceError, type EndpointSession, type RateClass } from "../../model/driver.ts";
import type { Pacer } from "../endpoint/pacer.ts";
import { TryLater } from "./errors.ts";

/** Outlasts a vault's ten-second window. A longer pause is left to the caller. */
const LONGEST_PAUSE = 15 * SECOND;
/** So that `Retry-After: 0` does not make a tight loop. */
const SHORTEST_PAUSE = SECOND / 10;

export interface WaitingOptions {
  clock: Clock;
  pacer: Pacer;
  memory: Record<string, string>;
  /** When the HTTP request must have been answered. */
  deadline: number;
}

/** Keeps to the endpoint's rate budget, and sits out its short pauses in place. */
export class WaitingSession implements EndpointSession {
  readonly memory: Record<string, string>;
  readonly #options: WaitingOptions;
  readonly #ended = new AbortController();
  readonly #callOffDeadline: () => void;

  constructor(options: WaitingOptions) {
    const { clock, memory, deadline } = options;
    this.#options = options;
    this.memory = { ...memory };
    this.#callOffDeadline = clock.after(deadline - clock.now(), () => this.end());
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  async admit(cost: RateClass, published?: number): Promise<void> {
    const { clock, pacer } = this.#options;
    // Another request may be refused while this one waits for its slot.
    do {
      const pause = pacer.pausedUntil - clock.now();
      if (pause > LONGEST_PAUSE) throw new TryLater("The endpoint has asked for a pause.", pause);
      await this.#wait(pause);
      const rate = pacer.rate(cost, published);
      if (rate !== undefined) await this.#wait(pacer.reserve(cost, rate, Infinity));
    } while (pacer.pausedUntil > clock.now());
  }

  /** The wait before a repeat is in `admit`, which also ends it at the deadline. */
  async retrying<Answer>(cost: RateClass, request: () => Promise<Answer>): Promise<Answer> {
    const { clock, pacer } = this.#options;
    for (;;) {
      const sentAt = clock.now();
      try {
        const answer = await request();
        pacer.noteSuccess(cost, sentAt);
        return answer;
      } catch (error) {
        if (!(error instanceof ServiceError && error.kind === "throttled")) throw error;
        pacer.noteRefusal(cost, Math.max(error.details.retryAfterMs ?? SECOND, SHORTEST_PAUSE));
      }
    }
  }

  /** Stops the requests that are still under way or waiting. */
  end(): void {
    this.#callOffDeadline();
    this.#ended.abort();
  }

  async #wait(ms: number): Promise<void> {
    const { clock, deadline } = this.#options;
    if (this.signal.aborted || clock.now() + ms >= deadline) {
      throw new ServiceError("refused", "It could not all be read in the time that one request may take.", {
        next: "Narrow the search by type, name or label.",
      });
    }
    if (ms > 0) await clock.sleep(ms);
  }
}
