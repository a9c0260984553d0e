import type { HttpClient } from "@azure/core-rest-pipeline";
import type { Log } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import { SECOND } from "../core/time.ts";
import type { ServiceCatalogue } from "../services/catalogue/catalogue.ts";
import type { Storage } from "../storage/connect.ts";
import { Directory } from "../storage/directory.ts";
import { Documents } from "../storage/documents.ts";
import { Partitions } from "../storage/partitions.ts";
import type { Queues } from "../storage/queues.ts";
import { Records } from "../storage/records.ts";
import { Sealer } from "../storage/sealing.ts";
import { Alarms } from "./runtime/alarms.ts";
import { parseActor, type Behaviour, type Turn } from "./runtime/behaviour.ts";
import { Runner } from "./runtime/runner.ts";
import { EndpointActor } from "./endpoint/endpoint-actor.ts";
import { createPacers, type Pacer } from "./endpoint/pacer.ts";
import { LocksActor } from "./locks/locks-actor.ts";
import { StackActor } from "./stack/stack-actor.ts";

export interface Supplies {
  settings: Settings;
  storage: Storage;
  catalogue: ServiceCatalogue;
  httpClient: HttpClient;
  log: Log;
}

/** One worker process's parts, wired together. It holds caches, but nothing that a crash could lose. */
export interface Engine extends Supplies {
  sealer: Sealer;
  queues: Queues;
  partitions: Partitions;
  records: Records;
  directory: Directory;
  alarms: Alarms;
  runner: Runner;
  pacerFor(endpoint: string): Pacer;
  /** Resolves once the queues and tables exist and the state key has been proved. */
  ready(): Promise<void>;
}

export function createEngine(supplies: Supplies): Engine {
  const { settings, storage, log } = supplies;
  const leaseMs = settings.TRIMTAB_LEASE_SECONDS * SECOND;
  const sealer = new Sealer(settings.TRIMTAB_STATE_KEY);
  const partitions = new Partitions(new Documents(storage.state, sealer));
  const directory = new Directory(new Documents(storage.directory, sealer));
  const alarms = new Alarms(storage.queues, leaseMs);

  const behave = (turn: Turn): Behaviour => {
    const { kind, name } = parseActor(turn.actor);
    if (kind === "locks") return new LocksActor(turn);
    return kind === "stack" ? new StackActor(turn, engine, name) : new EndpointActor(turn, engine, name);
  };
  const prepare = async (): Promise<void> => {
    await Promise.all([storage.queues, storage.state, storage.records, storage.directory].map((part) => part.ensure()));
    await directory.proveKey();
  };
  let prepared: Promise<void> | undefined;

  const engine: Engine = {
    ...supplies,
    sealer,
    queues: storage.queues,
    partitions,
    records: new Records(new Documents(storage.records, sealer)),
    directory,
    alarms,
    runner: new Runner({ partitions, alarms, leaseMs, directory, log, behave }),
    pacerFor: createPacers(settings.TRIMTAB_RATE_LIMITS),
    ready: () =>
      (prepared ??= prepare().catch((error: unknown) => {
        prepared = undefined;
        throw error;
      })),
  };
  return engine;
}
