// Plays the Functions host on a clock that can jump: takes the workers' messages off Azurite and delivers them as a
// schedule says, late, twice or out of order.
import { QueueClient } from "@azure/storage-queue";
import { startSimulator, type SimulatorOptions } from "../../local/simulator/simulator.ts";
import { systemClock, type Clock } from "../../shared/core/clock.ts";
import type { Log } from "../../shared/core/log.ts";
import { QUEUES, type QueueName } from "../../shared/core/names.ts";
import { takeRequest } from "../../shared/engine/commands/intake.ts";
import { handleSignal, invoke } from "../../shared/engine/commands/signals.ts";
import type { Parts } from "../../shared/engine/parts.ts";
import { loadCatalogue } from "../../shared/services/catalogue/catalogue.ts";
import { createHttpClient } from "../../shared/services/http/http-client.ts";
import { STATE_KEY } from "../support/deployment.ts";
import { freshStorage } from "../support/storage.ts";
import { TestWorker } from "./worker.ts";

export const LEASE_MS = 30_000;
/** How long the host hides a message whose instance died. */
const HIDDEN_MS = 600_000;

export interface Schedule {
  /** Which point stops the worker that reaches it. */
  stopAt?: number;
  /** The worker comes back after its lease has run out. */
  stall?: boolean;
  /** The chance of each lesser fault. */
  noise: number;
  random: () => number;
}

interface Held {
  queue: QueueName;
  message: any;
  dueAt: number;
  insertedAt: number;
  id: string;
}

export type World = Awaited<ReturnType<typeof openWorld>>;

export async function openWorld(simulated: SimulatorOptions = {}) {
  const pace = { operationMs: 1500, softDeleteMs: 1500, recoverMs: 1500 };
  const simulator = await startSimulator({ keepLog: false, ...pace, ...simulated });
  let skipped = 0;
  const clock: Clock = { ...systemClock, now: () => systemClock.now() + skipped };
  function skip(milliseconds: number) {
    skipped += milliseconds;
    simulator.advance(milliseconds);
  }

  const { environment, credential } = simulator;
  const catalogue = await loadCatalogue({
    credential,
    allowedHosts: [],
    caFile: environment.TRIMTAB_CA_FILE,
    environment,
    clock,
  });
  const httpClient = createHttpClient({ environment: {} });

  let storage = "";
  let carrier: QueueClient;
  let inTransit = 0;
  let held: Held[] = [];
  let delivering: Held | undefined;
  let workers: TestWorker[] = [];
  let current: TestWorker | undefined;
  let stalled: { worker: TestWorker; work: Promise<unknown>; until: number } | undefined;
  let runThrough = true;
  let stateKey = STATE_KEY;
  let schedule: Schedule = { noise: 0, random: () => 0 };
  let points: string[] = [];
  let warnings: string[] = [];
  let stop: { what: string; at: number } | undefined;
  const interceptions = new Map<QueueName, (message: unknown) => Promise<void>>();
  const effects = new Set<Promise<unknown>>();

  const chance = () => schedule.random() < schedule.noise;
  function atPoint(worker: TestWorker, what: string) {
    if (points.push(what) - 1 !== schedule.stopAt) return;
    stop = { what, at: clock.now() };
    worker.halt();
  }
  function track<T>(effect: Promise<T>) {
    const landed = effect.catch(() => undefined).then(() => effects.delete(landed));
    effects.add(landed);
    return effect;
  }
  async function send(queue: QueueName, message: object, delayMs = 0) {
    if (queue === QUEUES.events) return;
    const dueAt = clock.now() + Math.ceil(Math.max(delayMs, 0) / 1000) * 1000;
    await carrier.sendMessage(JSON.stringify({ queue, message, dueAt, insertedAt: clock.now() }));
    inTransit++;
  }
  const length = (queue: QueueName) =>
    Promise.resolve([...held, delivering].filter((item) => item?.queue === queue).length);
  const log: Log = (level, event, fields) => {
    if (level === "warn" && fields?.error) warnings.push(`${event}: ${fields.error}`);
  };
  const newWorker = () =>
    new TestWorker({
      clock,
      stateKey,
      log,
      storage,
      httpClient,
      catalogue,
      runThrough,
      send,
      length,
      atPoint,
      chance,
      track,
    });

  simulator.fault({
    kind: "hook",
    after: ({ method, path }) => {
      if (current && !current.isHalted) atPoint(current, `after ${method} ${path}`);
    },
  });

  async function collect() {
    while (effects.size > 0) await Promise.all(effects);
    while (inTransit > 0) {
      const { receivedMessageItems } = await carrier.receiveMessages({ numberOfMessages: 32, visibilityTimeout: 3600 });
      for (const { messageText, messageId } of receivedMessageItems) {
        const item: Held = { ...JSON.parse(messageText), id: messageId };
        const late = () => item.dueAt + schedule.random() * 2 * LEASE_MS;
        held.push(chance() ? { ...item, dueAt: late() } : item);
        if (chance()) held.push({ ...item, dueAt: late() });
        inTransit--;
      }
    }
  }

  /** Runs `work` on one of the workers. Returns nothing if the worker was stopped on the way. */
  async function onWorker<T>(work: (engine: Parts) => Promise<T>): Promise<{ value: T } | undefined> {
    const index = Math.floor(schedule.random() * workers.length);
    const worker = (current = workers[index]!);
    const working = work(worker.engine).then((value) => ({ value }));
    const outcome = await Promise.race([working, worker.halted]);
    current = undefined;
    if (worker.isHalted) {
      workers[index] = newWorker();
      if (schedule.stall)
        stalled = { worker, work: working, until: clock.now() + (1 + 3 * schedule.random()) * LEASE_MS };
    }
    await collect();
    return outcome ?? undefined;
  }

  function disturbServices() {
    const faults = [
      { kind: "throttle", retryAfterMs: 1500 },
      { kind: "status", status: 503 },
      { kind: "status", status: 500, when: "after" },
      { kind: "reset" },
      { kind: "reset", when: "after" },
      { kind: "empty-page" },
    ] as const;
    const fault = faults[Math.floor(schedule.random() * faults.length)]!;
    return simulator.fault({ ...fault, skip: Math.floor(schedule.random() * 8), count: 1 });
  }

  async function deliver(item: Held) {
    const { queue, message, id, insertedAt } = item;
    const instead = interceptions.get(queue);
    if (instead && interceptions.delete(queue)) return instead(message);
    const done = await onWorker((engine) =>
      queue === QUEUES.requests
        ? invoke(engine, queue, (invocation) =>
            takeRequest(engine, { content: message, messageId: id, insertedAt }, invocation),
          )
        : handleSignal(engine, queue, message),
    );
    if (done === undefined) held.push({ ...item, dueAt: clock.now() + HIDDEN_MS });
  }

  /** Runs `begin`, then delivers messages until none is left. Returns the points that workers passed. */
  async function play(given: Schedule, begin: () => Promise<unknown>) {
    [schedule, points, warnings, stop] = [given, [], [], undefined];
    const faults = given.noise > 0 ? [disturbServices(), disturbServices()] : [];
    await begin();
    for (let deliveries = 0; held.length > 0 || stalled; deliveries++) {
      if (deliveries > 500) throw new Error("The messages never stop.");
      const dueAt = Math.min(stalled?.until ?? Infinity, ...held.map((item) => item.dueAt));
      skip(Math.max(0, dueAt - clock.now()));
      if (stalled && stalled.until <= clock.now()) {
        const { worker, work } = stalled;
        stalled = undefined;
        worker.resume();
        await work.catch(() => undefined);
        await collect();
        continue;
      }
      const due = held.filter((item) => item.dueAt <= clock.now());
      const item = due[Math.floor(schedule.random() * due.length)]!;
      held.splice(held.indexOf(item), 1);
      delivering = item;
      await deliver(item);
      delivering = undefined;
    }
    for (const fault of faults) fault.remove();
    const played = { points, warnings, stop: stop as { what: string; at: number } | undefined };
    [schedule, points] = [{ noise: 0, random: () => 0 }, []];
    return played;
  }

  return {
    simulator,
    catalogue,
    clock,
    skip,
    onWorker,
    play,
    storage: () => storage,
    /** For when no worker is going to be stopped. */
    ask: async <T>(work: (engine: Parts) => Promise<T>) => (await onWorker(work))!.value,
    calmly: (begin: () => Promise<unknown>) => play({ noise: 0, random: () => 0 }, begin),

    /** A fresh storage account now and then keeps Azurite's scans short. */
    async reset(options: { runThrough: boolean; freshAccount: boolean }) {
      ({ runThrough } = options);
      if (options.freshAccount || storage === "") {
        storage = await freshStorage();
        carrier = new QueueClient(storage, QUEUES.advance);
        await carrier.create();
        const { state, records, directory } = newWorker().engine.storage;
        await Promise.all([state, records, directory].map((table) => table.ensure()));
      }
      await carrier.clearMessages();
      [held, inTransit, stalled, workers] = [[], 0, undefined, [newWorker(), newWorker()]];
    },

    /** Starts the workers anew with this `TRIMTAB_STATE_KEY`. */
    useStateKey(keys: string) {
      stateKey = keys;
      workers = [newWorker(), newWorker()];
    },

    /** Hands the queue's next message to `instead`. */
    intercept(queue: QueueName, instead: (message: unknown) => Promise<void>) {
      interceptions.set(queue, instead);
    },

    async enqueue(message: object, queue: QueueName = QUEUES.requests) {
      await send(queue, message);
      await collect();
    },

    async close() {
      await Promise.all([catalogue.close(), httpClient.close(), simulator.close()]);
    },
  };
}
