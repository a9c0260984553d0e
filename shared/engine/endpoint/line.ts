import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import pLimit from "p-limit";
import { append } from "../../core/collections.ts";
import { SECOND } from "../../core/time.ts";
import {
  ServiceError,
  type Call,
  type EndpointSession,
  type Observation,
  type ResourceType,
} from "../../model/driver.ts";
import type { CallKind, Spec } from "../../model/stack.ts";
import { CONNECTIONS_PER_HOST } from "../../services/http/http-client.ts";
import type { Pacer, Throttling } from "./pacer.ts";

// Concurrency starts low and grows with each success, so that an endpoint's first refusal costs few requests.
const FIRST_CONCURRENCY = 32;
const PACED_CONCURRENCY = 32;

const SUCCESSES_PER_STEP = 8;
/** Requests are spaced out in place for at most this long. A longer wait goes to the durable timer. */
const LONGEST_SPACING = 2.5 * SECOND;

/** The durable timer counts in whole seconds, so this much of the end of an endpoint's pause is spacing too. */
const PAUSE_IN_PLACE = SECOND / 2;

/** Kept in an endpoint's head, where planning can see it too. */
export interface EndpointSummary {
  memory: Record<string, string>;
  throttling: Throttling;
}

/** The request was not sent, because the endpoint's budget has no room for it yet. */
export class NotYet extends ServiceError {
  constructor(retryAfterMs: number) {
    super("throttled", "The endpoint's request rate is used up.", { retryAfterMs });
  }
}

export interface Reading {
  type: ResourceType;
  spec: Spec;
  remoteId?: string;
  readOnly?: boolean;
  awaited?: boolean;
}

export function callFor(spec: Spec, operation: CallKind, session: EndpointSession, remoteId?: string): Call {
  return {
    address: spec.address,
    session,
    headers: spec.headers?.[operation],
    query: spec.query?.[operation],
    remoteId,
  };
}

export function readCall({ spec, remoteId, readOnly, awaited }: Reading, session: EndpointSession): Call {
  return { ...callFor(spec, "read", session, remoteId), readOnly, awaited };
}

/** One worker's calls to one endpoint: bounded, paced, and stopped together when the endpoint is away. */
export class Line {
  readonly pacer: Pacer;
  /** Whether the endpoint refused any of these calls for their rate. */
  throttled = false;
  /** When a call last ended. */
  answeredAt = Date.now();
  readonly #memory: Record<string, string>;
  readonly #signal: AbortSignal;
  readonly #permit: (() => Promise<void>) | undefined;
  readonly #limit = pLimit(FIRST_CONCURRENCY);
  #successes = 0;
  #unreachable: { error: ServiceError; until: number } | undefined;

  /** `permit` is awaited just before each request. */
  constructor(pacer: Pacer, summary: EndpointSummary | undefined, signal: AbortSignal, permit?: () => Promise<void>) {
    pacer.merge(summary?.throttling);
    this.pacer = pacer;
    this.#memory = { ...summary?.memory };
    this.#signal = signal;
    setMaxListeners(0, signal);
    this.#permit = permit;
  }

  /** When calls are next worth making. */
  get resumesAt(): number {
    return this.pacer.pausedUntil - PAUSE_IN_PLACE;
  }

  get summary(): EndpointSummary {
    return { memory: this.#memory, throttling: this.pacer.save() };
  }

  /** `isWithheld` is asked just before each request, until one has left that may have changed something. */
  call<T>(
    rates: ResourceType["rates"],
    work: (session: EndpointSession) => Promise<T>,
    isWithheld?: () => boolean,
  ): Promise<T> {
    return this.#limit(async () => {
      let [cost, sentAt] = ["", 0];
      let onlyRead = true;
      const admit = async (wanted: string): Promise<void> => {
        const stopIfWithheld = (): void => {
          if (onlyRead && isWithheld?.()) throw new NotYet(0);
        };
        stopIfWithheld();
        await this.#admit(wanted, rates[wanted]);
        stopIfWithheld();
        onlyRead &&= wanted === "read";
        [cost, sentAt] = [wanted, Date.now()];
      };
      try {
        const answer = await work({ memory: this.#memory, signal: this.#signal, admit });
        this.#successes++;
        this.pacer.noteSuccess(cost, sentAt);
        const widest = this.pacer.rate(cost, rates[cost]) === undefined ? CONNECTIONS_PER_HOST : PACED_CONCURRENCY;
        const earned = FIRST_CONCURRENCY + Math.floor((this.#successes / SUCCESSES_PER_STEP) ** 1.2);
        if (this.#limit.concurrency !== Math.min(earned, widest)) this.#limit.concurrency = Math.min(earned, widest);
        return answer;
      } catch (error) {
        if (error instanceof ServiceError) this.#learn(error, cost);
        throw error;
      } finally {
        this.answeredAt = Date.now();
      }
    });
  }

  /** One promise for each reading, in order. Uses the types' list calls where they have them. */
  readAll(readings: Reading[]): Promise<Observation>[] {
    const listable = new Map<ResourceType, Reading[]>();
    for (const reading of readings) {
      const { type, spec } = reading;
      if (type.driver.readMany === undefined || spec.headers?.read || spec.query?.read) continue;
      append(listable, type, reading);
    }
    const listings = new Map([...listable].map(([type, group]) => [type, this.#list(type, group)]));
    return readings.map(async (reading) => {
      const { type, spec } = reading;
      const listed = spec.headers?.read || spec.query?.read ? undefined : await listings.get(type);
      return (
        listed?.get(spec.address.identity) ??
        this.call(type.rates, (session) => type.driver.read(readCall(reading, session)))
      );
    });
  }

  async #list(type: ResourceType, group: Reading[]): Promise<Map<string, Observation> | undefined> {
    if (group.length < 2) return undefined;
    return this.call(type.rates, async (session) =>
      type.driver.readMany?.(group.map((reading) => readCall(reading, session))),
    ).catch((error: unknown) => {
      // A role may allow reading but not listing, so only trouble with the endpoint itself stands for all.
      if (error instanceof ServiceError && (error.kind === "refused" || error.kind === "access")) return undefined;
      throw error;
    });
  }

  async #admit(cost: string, published: number | undefined): Promise<void> {
    // A driver that goes on to its next request, such as the next page of a list, has had an answer.
    this.answeredAt = Date.now();
    if (this.#unreachable !== undefined && Date.now() < this.#unreachable.until) throw this.#unreachable.error;
    await this.#endOfPause();
    const rate = this.pacer.rate(cost, published);
    const wait = rate === undefined ? 0 : this.pacer.reserve(cost, rate, LONGEST_SPACING);
    if (wait > LONGEST_SPACING) throw new NotYet(wait - LONGEST_SPACING / 2);
    if (wait > 0) {
      await delay(wait);
      // The slot is lost if the endpoint has asked for a pause meanwhile; all such requests would leave together.
      if (this.pacer.pausedUntil > Date.now()) throw new NotYet(Math.max(this.resumesAt - Date.now(), 0));
    }
    this.#signal.throwIfAborted();
    await this.#permit?.();
  }

  async #endOfPause(): Promise<void> {
    for (let now; this.pacer.pausedUntil > (now = Date.now());) {
      if (this.resumesAt > now) throw new NotYet(this.resumesAt - now);
      await delay(this.pacer.pausedUntil - now);
    }
  }

  #learn(error: ServiceError, cost: string): void {
    if (error.kind === "network" && error !== this.#unreachable?.error) {
      this.#unreachable = { error, until: Date.now() + SECOND / 2 };
    } else if (error.kind === "throttled" && !(error instanceof NotYet)) {
      this.throttled = true;
      this.#successes = 0;
      this.pacer.noteRefusal(cost, error.details.retryAfterMs ?? SECOND);
    }
  }
}
