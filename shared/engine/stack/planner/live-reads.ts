// The reads behind one plan or drift check. They take no lease and change nothing in any managed service.
import { append } from "../../../core/collections.ts";
import type { JsonObject } from "../../../core/json.ts";
import { backOff, SECOND } from "../../../core/time.ts";
import { ServiceError, type Address, type Observation } from "../../../model/driver.ts";
import { timeoutOf } from "../../../model/stack.ts";
import type { State } from "../../../storage/state.ts";
import { EndpointConnection, type EndpointSummary } from "../../endpoint/connection.ts";
import { holdsReleased, otherStacksInside, OWNERS, type Owner } from "../../endpoint/owners.ts";
import type { ReadRequest } from "../../endpoint/requests.ts";
import { requestedPause } from "../../endpoint/retries.ts";
import { endpointActor } from "../../mail.ts";
import type { Needs } from "../../parts.ts";
import { OtherStacks } from "./other-stacks.ts";

/** Well inside the 230 seconds that an HTTP request may take. What is left is read in a further round. */
const ROUND_MS = 60 * SECOND;
const FRUITLESS_ROUNDS = 2;
/** A connection that is opened here serves nobody else. It meets the others at the pacer. */
const ONLY_READER = { stack: "", run: "" };

export type KeyedRead = ReadRequest & { key: string };

type NamedRead = Pick<KeyedRead, "key" | "spec">;

const nameOf = ({ key, spec }: NamedRead): string => `${key} ${spec.address.identity}`;

export type ReadDependencies = Needs<"partitions" | "runner" | "clock" | "pacerFor" | "directory">;

/** A key may hold spaces, and so may an identity. */
function isNameOfAny(name: string, identities: Set<string>): boolean {
  return [...name.matchAll(/ /g)].some(({ index }) => identities.has(name.slice(index + 1)));
}

/** As against a read that was broken off, whose error does not say why. */
function isOwnFailure(error: unknown): boolean {
  return error instanceof ServiceError && !(error.cause instanceof DOMException && error.cause.name === "AbortError");
}

interface Opened {
  connection: EndpointConnection;
  stop: AbortController;
}

export class LiveReads {
  /** What has been read successfully, in this round or an earlier one. */
  readonly seen: Map<string, Observation>;
  /** An endpoint that is silent for this long is given up on, for work that has another way to wait. */
  patienceMs: number;
  /** Something has been read that is more than a repeat of a forgotten read. */
  madeProgress = false;
  /** Gives the earlier read that a list may stand in for, if there is one. */
  lastReadOf: ((request: KeyedRead) => JsonObject | undefined) | undefined;
  /** Of all that has been asked for in this round, whether or not it had to be read. */
  readonly identities = new Set<string>();
  readonly otherStacks: OtherStacks;
  readonly #parts: ReadDependencies;
  readonly #forgotten = new Set<string>();
  /** The endpoints that have been given up on. */
  readonly #silent = new Set<string>();
  readonly #aborted = new AbortController();
  readonly #startedAt: number;
  readonly #failed = new Map<string, { error: unknown; request: ReadRequest }>();
  readonly #connections = new Map<string, Promise<Opened>>();
  readonly #owners = new Map<string, State>();

  constructor(parts: ReadDependencies, seen: Iterable<[string, Observation]> = [], patienceMs = ROUND_MS) {
    this.#parts = parts;
    this.otherStacks = new OtherStacks(parts);
    this.#startedAt = parts.clock.now();
    this.seen = new Map(seen);
    this.patienceMs = patienceMs;
  }

  get metSilence(): boolean {
    return this.#silent.size > 0;
  }

  /** `claimed` are the endpoints on which the caller will ask who owns a resource. */
  async fetch(requests: KeyedRead[], claimed: Set<string>): Promise<void> {
    const byEndpoint = new Map<string, KeyedRead[]>();
    for (const request of requests) {
      const name = nameOf(request);
      this.identities.add(request.spec.address.identity);
      if (!this.seen.has(name) && !this.#failed.has(name)) append(byEndpoint, request.spec.address.endpoint, request);
    }
    const loadOwners = async (endpoint: string): Promise<void> => {
      if (this.#owners.has(endpoint)) return;
      this.#owners.set(endpoint, (await this.#parts.partitions.snapshot(endpointActor(endpoint))).state);
    };
    await Promise.all([
      ...[...byEndpoint].map(([endpoint, group]) => this.#fetchFrom(endpoint, group)),
      ...[...claimed].map(loadOwners),
    ]);
  }

  result(request: NamedRead): Observation | { state: "failed"; error: unknown } {
    const name = nameOf(request);
    return this.seen.get(name) ?? { state: "failed", error: this.#failed.get(name)?.error };
  }

  owner(endpoint: string, identity: string): Owner | undefined {
    return this.#owners.get(endpoint)?.get(OWNERS, identity);
  }

  holdsReleased({ endpoint, identity }: Address, hasChildren: boolean): boolean {
    const owners = this.#owners.get(endpoint);
    return owners !== undefined && holdsReleased(owners, identity, hasChildren);
  }

  /** Has these resources read again when they are next asked for. Returns the names that have left `seen`. */
  forget(identities: string[]): string[] {
    if (identities.length === 0) return [];
    const chosen = new Set(identities);
    const names = [...this.seen.keys()].filter((name) => isNameOfAny(name, chosen));
    for (const name of names) this.seen.delete(name);
    for (const identity of identities) this.#forgotten.add(identity);
    this.#owners.clear();
    return names;
  }

  /** Fails the reads that are under way, and all later ones. */
  abort(): void {
    this.#aborted.abort();
  }

  otherStacksInside({ endpoint, identity }: Address, stack: string): string[] {
    const owners = this.#owners.get(endpoint);
    return owners ? otherStacksInside(owners, identity, stack) : [];
  }

  /** When the reads that failed are worth another round, if any are. */
  retryAt(fruitless: number, since: number, bearsSilence = true): number | undefined {
    let soonest: number | undefined;
    for (const { error, request } of this.#failed.values()) {
      if (!(error instanceof ServiceError)) continue;
      if (!bearsSilence && this.#silent.has(request.spec.address.endpoint)) continue;
      const isRetryable = (error.kind === "transient" || error.kind === "busy") && fruitless < FRUITLESS_ROUNDS;
      const pause =
        error.kind === "throttled" || isRetryable
          ? (error.details.retryAfterMs ?? backOff(fruitless))
          : requestedPause(request.spec.retry, error, fruitless, this.#parts.clock.random());
      const at = this.#parts.clock.now() + (pause ?? Infinity);
      if (at < since + timeoutOf(request.spec, "read")) soonest = Math.min(at, soonest ?? at);
    }
    return soonest;
  }

  async #fetchFrom(endpoint: string, requests: KeyedRead[]): Promise<void> {
    const { connection, stop } = await this.#connect(endpoint);
    const endWatch = this.#abortWhenSilent(connection, stop, endpoint);
    const withLastReads = requests.map((request) => ({ ...request, lastRead: this.lastReadOf?.(request) }));
    const settled = await Promise.allSettled(connection.readAll(ONLY_READER, withLastReads));
    endWatch();
    for (const [i, outcome] of settled.entries()) {
      const request = requests[i] as KeyedRead;
      if (outcome.status === "fulfilled") {
        this.seen.set(nameOf(request), outcome.value);
        this.madeProgress ||= !this.#forgotten.has(request.spec.address.identity);
      } else {
        const error: unknown = isOwnFailure(outcome.reason) ? outcome.reason : stop.signal.reason;
        this.#failed.set(nameOf(request), { error: error ?? outcome.reason, request });
      }
    }
    if (!connection.throttled) return;
    connection.throttled = false;
    await this.#parts.runner.post(endpointActor(endpoint), { kind: "throttled", throttling: connection.pacer.save() });
  }

  /** Returns the function that ends the watch. */
  #abortWhenSilent(connection: EndpointConnection, stop: AbortController, endpoint: string): () => void {
    const { clock } = this.#parts;
    connection.answeredAt = clock.now();
    const look = (): void => {
      const isSilent = clock.now() - connection.answeredAt >= this.patienceMs;
      if (isSilent) this.#silent.add(endpoint);
      if (isSilent || clock.now() - this.#startedAt >= ROUND_MS)
        stop.abort(new ServiceError("transient", `${endpoint} did not answer in time.`));
      else callOff = clock.after(SECOND / 2, look);
    };
    let callOff = clock.after(SECOND / 2, look);
    return () => callOff();
  }

  #connect(endpoint: string): Promise<Opened> {
    const { partitions, clock, pacerFor } = this.#parts;
    const open = async (): Promise<Opened> => {
      const summary = (await partitions.head(endpointActor(endpoint))).summary as EndpointSummary | undefined;
      const stop = new AbortController();
      const signal = AbortSignal.any([stop.signal, this.#aborted.signal]);
      return {
        connection: new EndpointConnection({ clock, pacer: pacerFor(endpoint), summary, signal }),
        stop,
      };
    };
    const opening = this.#connections.get(endpoint) ?? open();
    this.#connections.set(endpoint, opening);
    return opening;
  }
}
