// Walks a list call page by page.
import { append } from "../../core/collections.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { ServiceError, type Call } from "../../model/driver.ts";
import type { Definition } from "../catalogue/definition.ts";
import { fieldOf, textOf } from "../../core/field-patterns.ts";
import type { Answer } from "../http/answers.ts";
import { resolveLink, type Send, type ServiceRequest } from "../http/transport.ts";
import type { Listed, Page } from "../toolkit.ts";

type List = NonNullable<Definition["list"]>;

/** A success that holds no resource, such as a proxy's page, must never be read as "nothing is there". */
export function unreadable({ address }: Call, answer: Answer, what: string): ServiceError {
  const { status } = answer;
  return new ServiceError("transient", `${address.endpoint} answered ${String(status)} without ${what}`, { status });
}

export function objectIn(call: Call, answer: Answer, field: string[] = []): JsonObject {
  const found = fieldOf(answer.body, field);
  if (!isObject(found)) throw unreadable(call, answer, "the resource as a JSON object");
  return found;
}

export function itemsIn(call: Call, answer: Answer, field: string[]): JsonObject[] {
  const found = fieldOf(answer.body, field);
  if (!Array.isArray(found)) throw unreadable(call, answer, `a list in ${field.join(".") || "its body"}`);
  return found.filter(isObject);
}

/** Returns a check that ends a listing whose pages lead round in a circle. */
export function loopGuard({ address }: Call): (next: string) => void {
  const seen = new Set<string>();
  return (next) => {
    if (seen.has(next)) throw new ServiceError("refused", `${address.endpoint} gave the same next page twice`);
    seen.add(next);
  };
}

function nextPage(call: Call, list: List, first: ServiceRequest, answer: Answer): ServiceRequest | undefined {
  if (!list.next_token) {
    const link = textOf(answer.body, list.next_link);
    return link ? { ...first, link: resolveLink(call.address, link, answer.url) } : undefined;
  }
  const { field = [], parameter = "", header, while: more } = list.next_token;
  const token = header ? answer.headers.get(header) : textOf(answer.body, field);
  if (!token || (more && fieldOf(answer.body, more) !== true)) return undefined;
  return header
    ? { ...first, headers: { ...first.headers, [header]: token } }
    : { ...first, query: { ...first.query, [parameter]: token } };
}

export async function* listPages(send: Send, call: Call, list: List): AsyncGenerator<Page> {
  const first: ServiceRequest = {
    step: "list",
    path: list.path,
    query: list.query,
    headers: list.headers,
    rate: list.rate,
  };
  const checkProgress = loopGuard(call);
  for (let request: ServiceRequest | undefined = first; request;) {
    checkProgress(JSON.stringify(request));
    const answer = await send(call, request);
    const items = itemsIn(call, answer, list.items).map((raw): Listed => {
      const name = textOf(raw, list.name);
      if (name === undefined) throw unreadable(call, answer, `${list.name.join(".")} in each item of its list`);
      return { name: list.name_is_url ? name.slice(name.lastIndexOf("/") + 1) : name, raw };
    });
    request = nextPage(call, list, first, answer);
    yield { items, last: request === undefined };
  }
}

/** Splits calls into those that one listing can answer. A call with its own headers or query is read singly. */
export function listable(calls: Call[]): [Call, ...Call[]][] {
  const groups = new Map<string, [Call, ...Call[]]>();
  for (const call of calls) {
    if (Object.keys({ ...call.headers, ...call.query }).length > 0) continue;
    const key = `${call.address.parent}@${call.address.apiVersion}`;
    append(groups, key, call);
  }
  return [...groups.values()];
}

/** A role may allow reads and not lists, so a list that is refused leaves the work to single reads. */
export function ignoreRefusal(error: unknown): undefined {
  if (error instanceof ServiceError && (error.kind === "access" || error.kind === "refused")) return undefined;
  throw error;
}
