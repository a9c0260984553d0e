import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createHttpHeaders, createPipelineRequest, type HttpMethods } from "@azure/core-rest-pipeline";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator, type Simulator } from "../../local/simulator/simulator.ts";
import { isObject, type Json } from "../../shared/core/json.ts";
import { httpClientFor } from "./vendor-clients.ts";

interface Exchange {
  request: { method: HttpMethods; url: string; headers: Record<string, string>; body: Json };
  response: { status: number; headers: Record<string, string>; body: Json };
}

const folder = join(import.meta.dirname, "../../../shared/recordings");
const files = existsSync(folder)
  ? readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"))
  : [];

const AUDIENCES: Record<string, string> = {
  "app-configuration": "https://appconfig.azure.com",
  "key-vault": "https://vault.azure.net",
  search: "https://search.azure.com",
  synapse: "https://dev.azuresynapse.net",
  "digital-twins": "https://digitaltwins.azure.net",
};
const HEADERS = ["etag", "last-modified", "link", "location", "retry-after", "sync-token", "www-authenticate"];
/** Values that the service makes up, or that depend on the account. Only their type is compared. */
const MADE_UP = new Set(
  `etag $etag @odata.etag @nextLink id kid sid recoveryId n cer x5t csr request_id operationId artifactId recordId
  last_modified created updated changed deletedDate scheduledPurgeDate nbf exp uploadTime lastUpdateTime recoveryLevel
  recoverableDays message status_details url`.split(/\s+/),
);
const LONG = 3_600_000;

function outline(value: Json | undefined, name = ""): unknown {
  if (Array.isArray(value)) {
    // Lists of named things have no promised order.
    const key = (item: Json) =>
      isObject(item) && name === "value" ? JSON.stringify(item.name ?? "").toLowerCase() : "";
    return value.toSorted((a, b) => key(a).localeCompare(key(b))).map((item) => outline(item));
  }
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([member, item]) => [member, outline(item, member)]));
  return MADE_UP.has(name) && value !== null ? typeof value : value;
}

function outlineOf({ status, headers, body }: Exchange["response"]) {
  return {
    status,
    headers: HEADERS.filter((name) => name in headers),
    weakTag: headers.etag?.startsWith("W/"),
    type: body === null ? undefined : headers["content-type"]?.split(";")[0],
    body: outline(body),
  };
}

/** Notes which of the simulator's ids and tags stand for the recorded ones that later requests use. */
function learn(aliases: Map<string, string>, recorded: unknown, actual: unknown) {
  if (isObject(recorded) && isObject(actual)) for (const name in recorded) learn(aliases, recorded[name], actual[name]);
  if (typeof recorded !== "string" || typeof actual !== "string") return;
  const last = (text: string) => /(?<=after=)[^&>]+|[\w-]{17,}(?="?$|\?)/.exec(text)?.[0];
  const [from, to] = [last(recorded), last(actual)];
  if (from && to) aliases.set(from, to);
}

/** What was in the service before the recording began. */
async function seed(simulator: Simulator, file: string, exchanges: Exchange[]) {
  const { origin } = new URL(exchanges[0]?.request.url ?? "");
  const written = new Set(
    exchanges.filter(({ request }) => request.method === "PUT").map(({ response }) => JSON.stringify(response.body)),
  );
  for (const { response } of exchanges) {
    for (const item of (response.body as { items?: { key: string; label: string }[] } | null)?.items ?? []) {
      if (written.has(JSON.stringify(item))) continue;
      await simulator.request(
        "PUT",
        `${origin}/kv/${item.key}?api-version=1.0&label=${encodeURIComponent(item.label)}`,
        { body: item },
      );
    }
  }
  if (file.includes("twin-conditional-patch")) {
    const [, , , models, , twin] = exchanges.map(({ request }) => request);
    for (const request of [models, twin])
      if (request) await simulator.request(request.method, request.url, { body: request.body });
  }
}

/** Whether the recorded answer shows that something under way has finished. */
function showsProgress({ request, response }: Exchange) {
  const body = JSON.stringify(response.body);
  if (body.includes('"completed"') || body.includes("ObjectIsDeletedButRecoverable")) return true;
  return (
    request.method === "GET" && response.status === 200 && /\/(operationResults|deleted\w+|secrets)\//.test(request.url)
  );
}

if (files.length === 0) test.skip("replays recorded Azure traffic (skipped: the recordings are not here)");

test.each(files)("answers as Azure did in %s", async (file) => {
  // One recording has its whole host name masked.
  const text = readFileSync(join(folder, file), "utf8").replaceAll(
    "https://endpoint/",
    "https://masked.search.windows.net/",
  );
  const { exchanges } = JSON.parse(text) as { exchanges: Exchange[] };
  const retryAfterSeconds = text.includes('"retry-after"') ? 10 : null;
  const simulator = await startSimulator({ operationMs: LONG, softDeleteMs: LONG, recoverMs: LONG, retryAfterSeconds });
  onTestFinished(() => simulator.close());
  await seed(simulator, file, exchanges);
  const client = httpClientFor(simulator);
  const token = await simulator.credential.getToken(AUDIENCES[file.split(/[\\/]/)[0] ?? ""] ?? "");
  const aliases = new Map<string, string>();
  const translate = (given: string) => [...aliases].reduce((result, [from, to]) => result.replaceAll(from, to), given);

  for (const [step, exchange] of exchanges.entries()) {
    const { request, response } = exchange;
    if (showsProgress(exchange)) simulator.advance(LONG);
    const headers = createHttpHeaders(JSON.parse(translate(JSON.stringify(request.headers))) as Record<string, string>);
    if (response.status !== 401) headers.set("authorization", `Bearer ${token?.token ?? ""}`);
    const body = request.body === null ? undefined : JSON.stringify(request.body);
    const answer = await client.sendRequest(
      createPipelineRequest({ method: request.method, url: translate(request.url), headers, body }),
    );
    const actual = {
      status: answer.status,
      headers: answer.headers.toJSON(),
      body: JSON.parse(answer.bodyAsText || "null") as Json,
    };
    expect(outlineOf(actual), `step ${String(step)}: ${request.method} ${request.url}`).toEqual(outlineOf(response));
    learn(aliases, response, actual);
  }
});
