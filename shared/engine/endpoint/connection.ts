import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { Clock } from "../../core/clock.ts";
import { append } from "../../core/collections.ts";
import { SECOND } from "../../core/time.ts";
import { ServiceError, type EndpointSession, type Observation, type ResourceType } from "../../model/driver.ts";
import { CONNECTIONS_PER_HOST } from "../../services/http/http-client.ts";
import type { Pacer, Throttling } from "./pacer.ts";
import { readCall, type ReadRequest } from "./requests.ts";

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

/** The request was not sent, because the endpoint's budget has no room for it yet, or the task must stop. */
export class RequestWithheld extends ServiceError {
  constructor(retryAfterMs: number) {
    super("throttled", "The endpoint's request rate is used up.", { retryAfterMs });
  }
}

export interface ConnectionOptions {
  clock: Clock;
  pacer: Pacer;
  summary: EndpointSummary | undefined;
  signal: AbortSignal;
  /** Awaited just before each request. */
  permit?: () => Promise<void>;
}

/** One worker's calls to one endpoint: bounded, paced, and stopped together when the endpoint is away. */
export class EndpointConnection {
  readonly pacer: Pacer;
  /** Whether the endpoint refused any of these calls for their rate. */
  throttled = false;
  /** When a call last ended. */
  answeredAt: number;
  readonly #clock: Clock;
  readonly #memory: Record<string, string>;
  readonly #signal: AbortSignal;
  readonly #permit: (() => Promise<void>) | undefined;
  readonly #limit = pLimit(FIRST_CONCURRENCY);
  #successes = 0;
  #unreachable: { error: ServiceError; until: number } | undefined;

  constructor({ clock, pacer, summary, signal, permit }: ConnectionOptions) {
    pacer.merge(summary?.throttling);
    this.pacer = pacer;
    this.answeredAt = clock.now();
    this.#clock = clock;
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
      let cost = "";
      let sentAt = 0;
      let onlyRead = true;
      const admit = async (wanted: string): Promise<void> => {
        const stopIfWithheld = (): void => {
          if (onlyRead && isWithheld?.()) throw new RequestWithheld(0);
        };
        stopIfWithheld();
        await this.#admit(wanted, rates[wanted]);
        stopIfWithheld();
        onlyRead &&= wanted === "read";
        cost = wanted;
        sentAt = this.#clock.now();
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
        this.answeredAt = this.#clock.now();
      }
    });
  }

  /** One promise for each request, in order. Uses the types' list calls where they have them. */
  readAll(requests: ReadRequest[]): Promise<Observation>[] {
    const listable = new Map<ResourceType, ReadRequest[]>();
    for (const request of requests) {
      const { type, spec } = request;
      if (type.driver.readMany === undefined || spec.headers?.read || spec.query?.read) continue;
      append(listable, type, request);
    }
    const listings = new Map([...listable].map(([type, group]) => [type, this.#list(type, group)]));
    return requests.map(async (request) => {
      const { type, spec } = request;
      const listed = spec.headers?.read || spec.query?.read ? undefined : await listings.get(type);
      return (
        listed?.get(spec.address.identity) ??
        this.call(type.rates, (session) => type.driver.read(readCall(request, session)))
      );
    });
  }

  async #list(type: ResourceType, group: ReadRequest[]): Promise<Map<string, Observation> | undefined> {
    if (group.length < 2) return undefined;
    return this.call(type.rates, async (session) =>
      type.driver.readMany?.(group.map((request) => readCall(request, session))),
    ).catch((error: unknown) => {
      // A role may allow reading but not listing, so only trouble with the endpoint itself stands for all.
      if (error instanceof ServiceError && (error.kind === "refused" || error.kind === "access")) return undefined;
      throw error;
    });
  }

  async #admit(cost: string, published: number | undefined): Promise<void> {
    // A driver that goes on to its next request, such as the next page of a list, has had an answer.
    this.answeredAt = this.#clock.now();
    if (this.#unreachable !== undefined && this.#clock.now() < this.#unreachable.until) throw this.#unreachable.error;
    await this.#endOfPause();
    const rate = this.pacer.rate(cost, published);
    const wait = rate === undefined ? 0 : this.pacer.reserve(cost, rate, LONGEST_SPACING);
    if (wait > LONGEST_SPACING) throw new RequestWithheld(wait - LONGEST_SPACING / 2);
    if (wait > 0) {
      await this.#clock.sleep(wait);
      // The slot is lost if the endpoint has asked for a pause meanwhile; all such requests would leave together.
      if (this.pacer.pausedUntil > this.#clock.now())
        throw new RequestWithheld(Math.max(this.resumesAt - this.#clock.now(), 0));
    }
    this.#signal.throwIfAborted();
    await this.#permit?.();
  }

  async #endOfPause(): Promise<void> {
    for (let now = this.#clock.now(); this.pacer.pausedUntil > now; now = this.#clock.now()) {
      if (this.resumesAt > now) throw new RequestWithheld(this.resumesAt - now);
      await this.#clock.sleep(this.pacer.pausedUntil - now);
    }
  }

  #learn(error: ServiceError, cost: string): void {
    if (error.kind === "network" && error !== this.#unreachable?.error) {
      this.#unreachable = { error, until: this.#clock.now() + SECOND / 2 };
    } else if (error.kind === "throttled" && !(error instanceof RequestWithheld)) {
      this.throttled = true;
      this.#successes = 0;
      this.pacer.noteRefusal(cost, error.details.retryAfterMs ?? SECOND);
    }
  }
}
