import { mergePatch, type Json, type JsonObject } from "../../../shared/core/json.ts";
import type { SortedTable } from "../contents.ts";
import { listReply } from "../paging.ts";
import { objectBody, ok, Refusal, requireVersion, type SimulatedCall, type SimulatedReply } from "../protocol.ts";
import type { RouteHandler, Routes, Verbs } from "../router.ts";
import { asObject } from "../values.ts";

export interface PlainResource {
  body: JsonObject;
  /** When the provisioning that followed its creation ends, and whether it ends badly. */
  readyAt: number;
  doomed: boolean;
  /** When a slow delete ends. */
  goneAt?: number;
}

export interface PlainWrite {
  call: SimulatedCall;
  /** For a PATCH, already merged over the stored body. */
  body: JsonObject;
  name: string;
  /** The values of all the path's placeholders. */
  names: string[];
  old: JsonObject | undefined;
}

/** A type that is stored under its path and read back. A type whose path extends another's is its child. */
export interface PlainType {
  path: string;
  /** Its 404 has the code `<noun>NotFound`. */
  noun: string;
  /** The api-versions that have it, when the service does not check them for all its types at once. */
  versions?: RegExp;
  /** Default GET, PUT and DELETE. PATCH is a merge patch. */
  verbs?: string[];
  required?: string[];
  ignoresCase?: boolean;
  /** Statuses: 200, 200, 204 and 204 by default. A delete that answers 202 takes time. */
  created?: number;
  updated?: number;
  deleted?: number;
  deletedIfAbsent?: number;
  /** It has a state that `show` reports, so the failed-operation fault applies. */
  provisions?: boolean;
  /** Checks a write and answers the body to store. */
  accept?(write: PlainWrite): JsonObject;
  /** What reads show, by default the stored body. Undefined reads as missing. */
  show?(row: PlainResource, call: SimulatedCall): JsonObject | undefined;
  /** What a write answers, by default what reads show. */
  receipt?(row: PlainResource, call: SimulatedCall): JsonObject;
  beforeDelete?(call: SimulatedCall, name: string): void;
  /** False for none, or a listing in a form other than `{value, nextLink}`. */
  list?: false | ((call: SimulatedCall, rows: SortedTable<PlainResource>) => SimulatedReply);
}

export function rowsOf(call: SimulatedCall, path: string): SortedTable<PlainResource> {
  return call.contents.table(path);
}

export function bodiesOf(call: SimulatedCall, path: string): JsonObject[] {
  return [...rowsOf(call, path).values()].map(({ body }) => body);
}

function keyOf(type: PlainType, names: string[]): string {
  const key = names.map((name) => `${name}\n`).join("");
  return type.ignoresCase ? key.toLowerCase() : key;
}

export function lookUp(call: SimulatedCall, type: PlainType, ...names: string[]): PlainResource | undefined {
  const row = rowsOf(call, type.path).get(keyOf(type, names));
  return (row?.goneAt ?? Infinity) > call.now ? row : undefined;
}

function missing(type: PlainType, names: string[]): Refusal {
  return new Refusal(404, `${type.noun}NotFound`, `The resource '${names.join("/")}' was not found.`);
}

export function find(call: SimulatedCall, type: PlainType, ...names: string[]): PlainResource {
  const row = lookUp(call, type, ...names);
  if (!row) throw missing(type, names);
  return row;
}

export function keep(call: SimulatedCall, type: PlainType, names: string[], body: JsonObject): PlainResource {
  const row = lookUp(call, type, ...names) ?? {
    body,
    readyAt: call.now + call.settings.operationMs,
    doomed: type.provisions === true && call.suffers("failed-operation"),
  };
  row.body = body;
  rowsOf(call, type.path).set(keyOf(type, names), row);
  return row;
}

/** Picks the word for where a row's provisioning stands. */
export function stateOf(
  row: PlainResource,
  call: SimulatedCall,
  running: string,
  succeeded = "Succeeded",
  failed = "Failed",
): string {
  return call.now < row.readyAt ? running : row.doomed ? failed : succeeded;
}

/** A private endpoint, which Synapse and Purview report alike. Nobody is there to approve it. */
export function showPrivateEndpoint(row: PlainResource, call: SimulatedCall): JsonObject {
  const provisioningState = row.goneAt ? "Deleting" : stateOf(row, call, "Provisioning");
  const connectionState = { status: "Pending", description: "", actionsRequired: "None" };
  return { ...row.body, properties: { ...asObject(row.body.properties), provisioningState, connectionState } };
}

function routesOf(type: PlainType, all: PlainType[]): Routes {
  const ancestors = all.filter(({ path }) => type.path.startsWith(`${path}/`));
  const descendants = all.filter(({ path }) => path.startsWith(`${type.path}/`));
  const show = (call: SimulatedCall, row: PlainResource | undefined): JsonObject | undefined =>
    row && (row.goneAt ?? Infinity) > call.now ? (type.show ? type.show(row, call) : row.body) : undefined;
  const checked =
    (action: RouteHandler): RouteHandler =>
    (call, ...names) => {
      if (type.versions) requireVersion(call, type.versions);
      for (const ancestor of ancestors) find(call, ancestor, ...names.slice(0, ancestor.path.split(":").length - 1));
      return action(call, ...names);
    };

  const save: RouteHandler = (call, ...names) => {
    const old = (call.method === "PATCH" ? find(call, type, ...names) : lookUp(call, type, ...names))?.body;
    const body = call.method === "PATCH" ? asObject(mergePatch(old, objectBody(call))) : objectBody(call);
    const lacking = type.required?.find((member) => (body[member] ?? null) === null);
    if (lacking) throw new Refusal(400, "BadRequest", `The member '${lacking}' is required.`);
    const row = keep(call, type, names, type.accept?.({ call, body, name: names.at(-1) ?? "", names, old }) ?? body);
    const status = (old ? type.updated : type.created) ?? 200;
    const answer: Json | undefined =
      status === 204 ? undefined : (type.receipt?.(row, call) ?? show(call, row) ?? row.body);
    return { status, body: answer };
  };

  const actions: Record<string, RouteHandler> = {
    PUT: save,
    PATCH: save,
    GET(call, ...names) {
      const body = show(call, lookUp(call, type, ...names));
      if (!body) throw missing(type, names);
      return ok(body);
    },
    DELETE(call, ...names) {
      const row = lookUp(call, type, ...names);
      if (!row && type.deletedIfAbsent === 404) throw missing(type, names);
      if (!row) return { status: type.deletedIfAbsent ?? 204 };
      type.beforeDelete?.(call, names.at(-1) ?? "");
      if (type.deleted === 202) row.goneAt ??= call.now + call.settings.operationMs;
      else rowsOf(call, type.path).delete(keyOf(type, names));
      for (const child of descendants) rowsOf(call, child.path).deleteUnder(keyOf(child, names));
      return { status: type.deleted ?? 204 };
    },
  };
  const allowed = type.verbs ?? ["GET", "PUT", "DELETE"];
  const verbs: Verbs = Object.fromEntries(
    Object.entries(actions).flatMap(([verb, action]) => (allowed.includes(verb) ? [[verb, checked(action)]] : [])),
  );
  const { list } = type;
  if (list === false) return { [type.path]: verbs };
  const listing: RouteHandler = (call, ...names) =>
    list?.(call, rowsOf(call, type.path)) ??
    listReply(call, rowsOf(call, type.path), (row) => show(call, row), { prefix: keyOf(type, names) });
  return { [type.path]: verbs, [type.path.slice(0, type.path.lastIndexOf("/"))]: { GET: checked(listing) } };
}

export function plainRoutes(types: PlainType[]): Routes {
  return Object.fromEntries(types.flatMap((type) => Object.entries(routesOf(type, types))));
}
