// A real engine on real Azurite whose every effect passes a gate, where a schedule can kill it, stall it or lose a reply.
import { createHttpHeaders, type HttpClient } from "@azure/core-rest-pipeline";
import type { Clock } from "../../shared/core/clock.ts";
import type { Log } from "../../shared/core/log.ts";
import { readSettings } from "../../shared/core/settings.ts";
import { createEngine } from "../../shared/engine/engine.ts";
import { upgradeFormat1 } from "../../shared/migration/upgrade.ts";
import type { Call, ResourceType } from "../../shared/model/driver.ts";
import type { ServiceCatalogue } from "../../shared/services/catalogue/catalogue.ts";
import { connectStorage } from "../../shared/storage/connect.ts";
import type { Queues } from "../../shared/storage/queues.ts";

export interface Surroundings {
  clock: Clock;
  stateKey: string;
  storage: string;
  httpClient: HttpClient;
  catalogue: ServiceCatalogue;
  runThrough: boolean;
  send: Queues["send"];
  length: Queues["length"];
  log: Log;
  /** Called on either side of each storage write, queue send and service call. */
  atPoint: (worker: TestWorker, what: string) => void;
  chance: (fault: "lost reply" | "empty page") => boolean;
  /** Effects that have left a worker land even if it dies. */
  track: <T>(effect: Promise<T>) => Promise<T>;
}

const EMPTY_PAGE = "after-an-empty-page";

export class TestWorker {
  readonly engine;
  /** Resolves when it is halted. */
  halted!: Promise<void>;
  #noteHalt!: () => void;
  #frozen: Promise<void> | undefined;
  #thaw: (() => void) | undefined;
  readonly #around: Surroundings;

  constructor(around: Surroundings) {
    this.#around = around;
    this.resume();
    const settings = readSettings({
      TRIMTAB_STORAGE: around.storage,
      TRIMTAB_STATE_KEY: around.stateKey,
      TRIMTAB_RATE_LIMITS: "unlimited",
      TRIMTAB_RUN_THROUGH_SECONDS: around.runThrough ? "120" : "0",
    });
    const credential = { getToken: () => Promise.reject(new Error("A connection string needs no token.")) };
    const httpClient = this.#tables();
    const queues: Queues = {
      ensure: () => Promise.resolve(),
      length: around.length,
      send: (...message) => this.#effect(`send to ${message[0]}`, () => around.send(...message)),
    };
    const storage = { ...connectStorage(settings, credential, httpClient), queues };
    const catalogue = { ...around.catalogue, find: this.#gatedTypes() };
    // Another worker has made the tables; doing it again would only make every schedule slower.
    this.engine = Object.assign(
      createEngine({
        settings,
        storage,
        catalogue,
        httpClient,
        log: around.log,
        clock: around.clock,
        upgrade: upgradeFormat1,
      }),
      {
        ready: () => Promise.resolve(),
      },
    );
  }

  get isHalted() {
    return this.#frozen !== undefined;
  }

  /** Nothing more leaves it. It is a kill unless `resume` follows. */
  halt() {
    this.#frozen ??= new Promise((resolve) => (this.#thaw = resolve));
    this.#noteHalt();
  }

  resume() {
    this.#frozen = undefined;
    this.halted = new Promise((resolve) => (this.#noteHalt = resolve));
    this.#thaw?.();
  }

  async #point(what: string) {
    await this.#frozen;
    this.#around.atPoint(this, what);
    await this.#frozen;
  }

  async #effect<T>(what: string, perform: () => Promise<T>) {
    await this.#point(`before ${what}`);
    const result = await this.#around.track(perform());
    await this.#point(`after ${what}`);
    return result;
  }

  #tables(): HttpClient {
    const { httpClient, chance } = this.#around;
    return {
      sendRequest: async (request) => {
        const url = new URL(request.url);
        if (request.method !== "GET") {
          return this.#effect(`${request.method} ${url.pathname.replace(/^\/\w+\//, "")}`, async () => {
            const answer = await httpClient.sendRequest(request);
            // What the SDK does when a reply is lost, without its pause.
            return chance("lost reply") ? httpClient.sendRequest(request) : answer;
          });
        }
        await this.#frozen;
        if (url.searchParams.get("NextPartitionKey") === EMPTY_PAGE) {
          request.url = request.url.replace(/&?Next\w+Key=[^&]*/g, "");
        } else if (url.pathname.endsWith("()") && !url.searchParams.has("NextPartitionKey") && chance("empty page")) {
          const headers = createHttpHeaders({
            "content-type": "application/json",
            "x-ms-continuation-NextPartitionKey": EMPTY_PAGE,
            "x-ms-continuation-NextRowKey": EMPTY_PAGE,
          });
          return { request, status: 200, headers, bodyAsText: '{"value":[]}' };
        }
        const answer = await httpClient.sendRequest(request);
        await this.#frozen;
        return answer;
      },
    };
  }

  /** The point after a service call is reached at the worker's next effect, or by the simulator's hook. */
  #gatedTypes() {
    const gated = new Map<ResourceType, ResourceType>();
    const gate = (call: Call): Call => ({
      ...call,
      session: {
        ...call.session,
        admit: async (cost) => {
          await this.#point(`before ${cost} ${call.address.id}`);
          await call.session.admit(cost);
        },
      },
    });
    return (name: string) => {
      const type = this.#around.catalogue.find(name);
      if (type && !gated.has(type)) {
        const methods = Object.entries(type.driver).filter(([, method]) => typeof method === "function");
        const driver = methods.map(([method, perform]) => [
          method,
          (first: Call | Call[], ...rest: unknown[]) =>
            perform.call(type.driver, Array.isArray(first) ? first.map(gate) : gate(first), ...rest),
        ]);
        gated.set(type, { ...type, driver: Object.fromEntries(driver) });
      }
      return type && gated.get(type);
    };
  }
}
