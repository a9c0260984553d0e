import type { Json } from "../../shared/core/json.ts";
import type { SortedTable } from "./contents.ts";
import { ok, type SimulatedCall, type SimulatedReply } from "./protocol.ts";

/** Marks the continuation of an injected empty page, so that the next page is a real one and listings end. */
const AFTER_EMPTY_PAGE = "~";

export interface ItemPage {
  items: Json[];
  next: string | undefined;
}

interface PageRequest<Row> {
  token: string | null | undefined;
  size: number;
  scan: (after: string) => Iterable<[string, Row]>;
  /** Undefined leaves the row out. */
  show: (row: Row) => Json | undefined;
  /** Give a full page a continuation even when nothing follows it. */
  eager?: boolean;
}

export function takePage<Row>(call: SimulatedCall, { token, size, scan, show, eager }: PageRequest<Row>): ItemPage {
  const given = token ?? "";
  if (!given.startsWith(AFTER_EMPTY_PAGE) && call.suffers("empty-page")) {
    return { items: [], next: AFTER_EMPTY_PAGE + given };
  }
  const items: Json[] = [];
  let last = "";
  const continued = (): ItemPage => ({ items, next: Buffer.from(last).toString("base64url") });
  for (const [key, row] of scan(Buffer.from(given.replace(AFTER_EMPTY_PAGE, ""), "base64url").toString())) {
    const item = show(row);
    if (item === undefined) continue;
    if (items.length === size) return continued();
    items.push(item);
    last = key;
    if (eager && items.length === size) return continued();
  }
  return { items, next: undefined };
}

/** The request's own path and query, with one parameter replaced. */
export function relativeLink(call: SimulatedCall, name: string, value: string): string {
  const kept = [...call.query].filter(([other]) => other.toLowerCase() !== name.toLowerCase());
  return `${call.path}?${[...kept, [name, value]].map(([n = "", v = ""]) => `${n}=${encodeURIComponent(v)}`).join("&")}`;
}

interface ListOptions {
  prefix?: string;
  size?: number;
  origin?: string;
  /** Whether the last page says `nextLink: null`, where other services leave the member out. */
  endsWithNull?: boolean;
}

/** Azure's common `{value, nextLink}` listing. */
export function listReply<Row>(
  call: SimulatedCall,
  table: SortedTable<Row>,
  show: (row: Row) => Json | undefined,
  { prefix = "", size = 100, origin = call.origin, endsWithNull = false }: ListOptions = {},
): SimulatedReply {
  const token = call.query.get("$skiptoken");
  const { items, next } = takePage(call, { token, size, show, scan: (after) => table.scan(prefix, after) });
  if (next !== undefined) return ok({ value: items, nextLink: origin + relativeLink(call, "$skiptoken", next) });
  return ok(endsWithNull ? { value: items, nextLink: null } : { value: items });
}
