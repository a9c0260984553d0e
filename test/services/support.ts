import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Simulator } from "../../local/simulator/simulator.ts";
import {
  loadCatalogue,
  type CatalogueOptions,
  type ServiceCatalogue,
} from "../../shared/services/catalogue/catalogue.ts";
import type { Call, EndpointSession, Observation, DriverAnswer } from "../../shared/model/driver.ts";

export const KEY_VALUE = "Microsoft.AppConfiguration/configurationStores/keyValues@1.0";
export const vault = (kind: string) => `Microsoft.KeyVault/vaults/${kind}@7.4`;
export const search = (kind: string) => `Microsoft.Search/searchServices/${kind}@2026-04-01`;
export const synapse = (kind: string) => `Microsoft.Synapse/workspaces/${kind}@2020-12-01`;
export const twins = (kind: string) => `Microsoft.DigitalTwins/digitalTwinsInstances/${kind}@2023-10-31`;
export const ABSENT: Observation = { state: "absent" };

/** Its tokens say which scope they are for. */
export const credential = {
  getToken: (scope: string | string[]) => {
    const claims = Buffer.from(JSON.stringify({ aud: scope, oid: "object-1", appid: "app-1" })).toString("base64url");
    return Promise.resolve({ token: `e30.${claims}.x`, expiresOnTimestamp: Date.now() + 3_600_000 });
  },
};

export async function catalogueFor(options: Partial<CatalogueOptions> = {}) {
  const catalogue = await loadCatalogue({ credential, allowedHosts: [], environment: {}, ...options });
  onTestFinished(() => catalogue.close());
  return catalogue;
}

export function reaching({ credential, environment }: Simulator) {
  return { credential, environment, caFile: environment.TRIMTAB_CA_FILE, allowedHosts: [] };
}

export function newSession(): EndpointSession {
  return { memory: {}, admit: async () => {}, signal: new AbortController().signal };
}

/** One resource's driver calls, made as the engine would make them. */
export function resource(catalogue: ServiceCatalogue, type: string, parent_id: string, name?: string, extra: any = {}) {
  const { label, ...rest } = extra;
  const address = catalogue.locate({ type, parent_id, name, label });
  const found = catalogue.find(type)!;
  const { driver } = found;
  const call: Call = { address, session: newSession(), ...rest };
  const differencesAt = (paths: string[]) => paths.map((field) => ({ field, path: field.split("."), after: true }));
  return {
    address,
    call,
    type: found,
    read: (): Promise<any> => driver.read(call),
    write: (body: any, live: Observation = ABSENT, changed: string[] = []): Promise<any> =>
      driver.write(call, {
        body: found.prepare(address, body),
        live,
        differences: differencesAt(changed),
        token: "t-1",
      }),
    remove: (live: Observation, purge = false): Promise<any> => driver.remove(call, { live, purge }),
    /** Polls to the end, through JSON as the engine's store would. */
    async follow(started: DriverAnswer | Promise<DriverAnswer>): Promise<any> {
      let progress = await started;
      while (progress.kind === "pending")
        progress = await driver.poll(call, JSON.parse(JSON.stringify(progress.operation)));
      return progress;
    },
  };
}

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: any;
}
export type Reply = { status?: number; headers?: Record<string, string>; body?: unknown; text?: string };

/** A plain HTTP server on loopback that lasts as long as the test. A handler that answers nothing keeps the response. */
export async function loopback(handler: (request: Received, response: ServerResponse) => Reply | undefined) {
  const received: Received[] = [];
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const sent = await text(request);
    const entry = {
      method: request.method!,
      url: request.url!,
      headers: request.headers,
      body: sent ? JSON.parse(sent) : undefined,
    };
    received.push(entry);
    const reply = handler(entry, response);
    if (reply)
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.text ?? JSON.stringify(reply.body ?? undefined));
  };
  const server = createServer((request, response) => void answer(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = async () => {
    server.closeAllConnections();
    await new Promise((done) => server.close(done));
  };
  onTestFinished(close);
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    host,
    url: `http://${host}`,
    received,
    close,
    lines: () => received.map(({ method, url }) => `${method} ${url}`),
  };
}

/** A loopback server, and a catalogue that may call it. */
export async function served(handler: Parameters<typeof loopback>[0], options: Partial<CatalogueOptions> = {}) {
  const server = await loopback(handler);
  const catalogue = await catalogueFor({ allowedHosts: [server.host], ...options });
  const at = (type: string, name?: string, extra: any = {}) => resource(catalogue, type, server.url, name, extra);
  return { ...server, catalogue, at };
}

/** Writes the files, objects as JSON, to a new folder. */
export async function writeFolder(files: Record<string, string | object>) {
  const folder = await mkdtemp(join(tmpdir(), "trimtab-types-"));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return { folder, remove: () => rm(folder, { recursive: true }) };
}

export async function folderOf(files: Record<string, string | object>) {
  const { folder, remove } = await writeFolder(files);
  onTestFinished(remove);
  return folder;
}

export const failureOf = (work: Promise<unknown>): Promise<any> =>
  work.then(
    (value) => Promise.reject(new Error(`Expected a failure, but got ${JSON.stringify(value)}`)),
    (error: unknown) => error,
  );
