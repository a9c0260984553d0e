// The reads behind one plan or drift check. They take no lease and change nothing in any managed service.
import { append } from "../../../core/collections.ts";
import { backOff, SECOND } from "../../../core/time.ts";
import { ServiceError, type Observation } from "../../../model/driver.ts";
import { timeoutOf } from "../../../model/stack.ts";
import type { State } from "../../../storage/state.ts";
import { Line, type EndpointSummary, type Reading } from "../../endpoint/line.ts";
import { userPause } from "../../endpoint/on-error.ts";
import { OWNERS, type EndpointMail, type Owner } from "../../endpoint/task.ts";
import type { Engine } from "../../engine.ts";
import { ACTORS } from "../../runtime/behaviour.ts";

/** Well inside the 230 seconds that an HTTP request may take. What is left is read in a further round. */
const ROUND_MS = 60 * SECOND;
const FRUITLESS_ROUNDS = 2;

export type KeyedRead = Reading & { key: string };

const nameOf = ({ key, spec }: KeyedRead): string => `${key} ${spec.address.identity}`;

export class LiveReads {
  /** What has been read successfully, in this round or an earlier one. */
  readonly seen: Map<string, Observation>;
  readonly #engine: Engine;
  readonly #patienceMs: number;
  readonly #startedAt = Date.now();
  readonly #failed = new Map<string, { error: unknown; reading: Reading }>();
  readonly #lines = new Map<string, Promise<{ line: Line; stop: AbortController }>>();
  readonly #owners = new Map<string, State>();

  /** An endpoint that is silent for `patienceMs` is given up on, for work that has another way to wait. */
  constructor(engine: Engine, seen: Iterable<[string, Observation]> = [], patienceMs = ROUND_MS) {
    this.#engine = engine;
    this.seen = new Map(seen);
    this.#patienceMs = patienceMs;
  }

  /** `claimed` are the endpoints on which the caller will ask who owns a resource. */
  async fetch(readings: KeyedRead[], claimed: Set<string>): Promise<void> {
    const byEndpoint = new Map<string, KeyedRead[]>();
    for (const reading of readings) {
      const name = nameOf(reading);
      if (!this.seen.has(name) && !this.#failed.has(name)) append(byEndpoint, reading.spec.address.endpoint, reading);
    }
    const loadOwners = async (endpoint: string): Promise<void> => {
      if (this.#owners.has(endpoint)) return;
      this.#owners.set(endpoint, (await this.#engine.partitions.snapshot(ACTORS.endpoint(endpoint))).state);
    };
    await Promise.all([
      ...[...byEndpoint].map(([endpoint, group]) => this.#fetchFrom(endpoint, group)),
      ...[...claimed].map(loadOwners),
    ]);
  }

  result(reading: KeyedRead): Observation | { state: "failed"; error: unknown } {
    const name = nameOf(reading);
    return this.seen.get(name) ?? { state: "failed", error: this.#failed.get(name)?.error };
  }

  owner(endpoint: string, identity: string): Owner | undefined {
    return this.#owners.get(endpoint)?.get(OWNERS, identity);
  }

  /** When the reads that failed are worth another round, if any are. */
  retryAt(fruitless: number, since: number): number | undefined {
    let soonest: number | undefined;
    for (const { error, reading } of this.#failed.values()) {
      if (!(error instanceof ServiceError)) continue;
      const passing = (error.kind === "transient" || error.kind === "busy") && fruitless < FRUITLESS_ROUNDS;
      const pause =
        error.kind === "throttled" || passing
          ? (error.details.retryAfterMs ?? backOff(fruitless))
          : userPause(reading.spec.retry, error, fruitless);
      const at = Date.now() + (pause ?? Infinity);
      if (at < since + timeoutOf(reading.spec, "read")) soonest = Math.min(at, soonest ?? at);
    }
    return soonest;
  }

  async #fetchFrom(endpoint: string, readings: KeyedRead[]): Promise<void> {
    const { line, stop } = await this.#lineTo(endpoint);
    line.answeredAt = Date.now();
    const watch = setInterval(() => {
      if (Date.now() - line.answeredAt < this.#patienceMs && Date.now() - this.#startedAt < ROUND_MS) return;
      stop.abort(new ServiceError("transient", `${endpoint} did not answer in time.`));
    }, SECOND / 2);
    const settled = await Promise.allSettled(line.readAll(readings));
    clearInterval(watch);
    for (const [i, outcome] of settled.entries()) {
      const reading = readings[i] as KeyedRead;
      if (outcome.status === "fulfilled") this.seen.set(nameOf(reading), outcome.value);
      else {
        const error: unknown = outcome.reason instanceof ServiceError ? outcome.reason : stop.signal.reason;
        this.#failed.set(nameOf(reading), { error: error ?? outcome.reason, reading });
      }
    }
    if (!line.throttled) return;
    line.throttled = false;
    const mail: EndpointMail = { kind: "throttled", throttling: line.pacer.save() };
    await this.#engine.runner.post(ACTORS.endpoint(endpoint), mail);
  }

  #lineTo(endpoint: string): Promise<{ line: Line; stop: AbortController }> {
    const opening =
      this.#lines.get(endpoint) ??
      this.#engine.partitions.head(ACTORS.endpoint(endpoint)).then(({ summary }) => {
        const stop = new AbortController();
        const pacer = this.#engine.pacerFor(endpoint);
        return { line: new Line(pacer, summary as EndpointSummary | undefined, stop.signal), stop };
      });
    this.#lines.set(endpoint, opening);
    return opening;
  }
}
