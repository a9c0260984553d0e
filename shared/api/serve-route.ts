import type { Log } from "../core/log.ts";
import { InputError, messageOf } from "../core/problems.ts";
import type { Settings } from "../core/settings.ts";
import { roleOf } from "./access.ts";
import { HttpError, problem, problemOf, reply, validated, type ApiRequest, type Reply, type Route } from "./http.ts";
import { noInput } from "./inputs.ts";
import type { Health } from "./views.ts";

/** What routes need of the worker process. */
export interface ApiWorker {
  readonly settings: Settings;
  readonly log: Log;
  engine(): Promise<ApiRequest["engine"]>;
}

export interface IncomingRequest {
  url: string;
  headers: { get(name: string): string | null };
  arrayBuffer(): Promise<ArrayBuffer>;
}

function unescaped(text: string, what: "path" | "query"): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new HttpError(400, `The ${what} has a malformed % escape.`);
  }
}

/** Taken from the URL, since the host leaves an escaped slash escaped in its own parameters. */
function parameterOf({ path }: Route, { pathname }: URL): string {
  const index = path.split("/").findIndex((segment) => segment.startsWith("{"));
  return index < 0 ? "" : unescaped(pathname.split("/").filter(Boolean)[index] ?? "", "path");
}

function queryOf({ query: schema = noInput }: Route, { search, searchParams }: URL): unknown {
  // URLSearchParams would put U+FFFD in place of bytes that are not UTF-8.
  unescaped(search, "query");
  const repeated = [...searchParams.keys()].find((name) => searchParams.getAll(name).length > 1);
  if (repeated !== undefined) throw new InputError([{ path: [repeated], message: "is given more than once" }]);
  return validated(schema, Object.fromEntries(searchParams), "query parameter");
}

/** The caller is checked before anything else is read or said. */
export async function serveRoute(worker: ApiWorker, route: Route, request: IncomingRequest): Promise<Reply> {
  try {
    const role = roleOf(worker.settings, (name) => request.headers.get(name));
    if (route.needs === "operator" && role !== "operator") throw new HttpError(403, "This key can only plan and read.");
    const engine = await worker.engine();
    if (!route.beforeReady) await engine.ready();
    const url = new URL(request.url);
    const body = new Uint8Array(route.method === "POST" ? await request.arrayBuffer() : new ArrayBuffer(0));
    return await route.answer({ engine, role, name: parameterOf(route, url), query: queryOf(route, url), body });
  } catch (error) {
    const known = problemOf(error);
    if (known !== undefined) return known;
    worker.log("error", "request.failed", { route: route.path, error: (error as Error).stack ?? messageOf(error) });
    return problem(500, "Something went wrong that Trimtab did not foresee. The function app's log has the details.");
  }
}

/** Needs no key, so it says nothing about the cause; `trimtab doctor` does. */
export async function health(worker: ApiWorker): Promise<Reply> {
  try {
    const engine = await worker.engine();
    await engine.ready();
    await engine.directory.housekeepingIsDue(engine.clock.now());
    return reply({ status: "ok" } satisfies Health);
  } catch {
    return reply({ status: "unavailable" } satisfies Health, 503);
  }
}
