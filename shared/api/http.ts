// What every route has in common: reading a body, and answering, with errors as application/problem+json.
import { STATUS_CODES } from "node:http";
import type { z } from "zod";
import { parseJson, type Json } from "../core/json.ts";
import { InputError } from "../core/problems.ts";
import { requiredIfMissing, schemaProblems } from "../core/schema-problems.ts";
import { SettingsError } from "../core/settings.ts";
import { suggestion } from "../core/suggestions.ts";
import { NotFound } from "../engine/commands/stack-queries.ts";
import type { Parts } from "../engine/parts.ts";
import { LIMITS, megabytes } from "../language/limits.ts";
import { decodeText, parseText } from "../language/parse/text.ts";
import { FormatError } from "../storage/format.ts";
import { StorageError } from "../storage/table.ts";
import type { Problem } from "./views.ts";

/** A reader may plan and read. Only an operator may change anything or see a secret. */
export type Role = "reader" | "operator";

export interface ApiRequest<Query = unknown> {
  engine: Parts;
  role: Role;
  /** The route's one parameter, decoded. */
  name: string;
  query: Query;
  body: Uint8Array;
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string | Uint8Array;
}

export interface Route<Query = unknown> {
  method: "GET" | "POST";
  /** With at most one `{parameter}`. */
  path: string;
  needs: Role;
  /** Without it, the route takes no query parameter. */
  query?: z.ZodObject & z.ZodType<Query>;
  /** It answers even while storage is away or the state key is wrong. */
  beforeReady?: boolean;
  answer(request: ApiRequest<Query>): Promise<Reply> | Reply;
}

export class HttpError extends Error {
  override readonly name = "HttpError";
  readonly status: number;
  readonly type: string | undefined;

  constructor(status: number, detail: string, type?: string) {
    super(detail);
    this.status = status;
    this.type = type;
  }
}

export function reply(value: unknown, status = 200, headers?: Record<string, string>): Reply {
  const usual = {
    "content-type": "application/json",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  };
  return { status, headers: { ...usual, ...headers }, body: JSON.stringify(value) };
}

export function accepted(value: unknown, location: string): Reply {
  return reply(value, 202, { location, "retry-after": "1" });
}

/** Undefined for an error that nobody foresaw, whose message may hold anything. */
export function problemOf(error: unknown): Reply | undefined {
  if (error instanceof HttpError) return problem(error.status, error.message, { type: error.type });
  if (error instanceof NotFound) return problem(404, error.message);
  if (error instanceof InputError) return problem(400, error.message, { type: "bad-input", problems: error.problems });
  if (error instanceof SettingsError || error instanceof FormatError)
    return problem(503, error.message, { type: "settings" });
  if (error instanceof StorageError) return problem(503, `${error.message} Try again.`, { type: "storage" });
  return undefined;
}

export function problem(status: number, detail: string, { type, problems }: Partial<Problem> = {}): Reply {
  const title = STATUS_CODES[status] ?? "Error";
  const body: Problem = { type: type ? `urn:trimtab:problem:${type}` : "about:blank", title, status, detail, problems };
  return reply(body, status, { "content-type": "application/problem+json" });
}

function textOf({ body }: ApiRequest): string {
  if (body.length === 0) throw new HttpError(400, "The body is empty. Send it with a Content-Length header.");
  return decodeText(body);
}

export function documentOf(request: ApiRequest): Json {
  if (request.body.length > LIMITS.stackSize)
    throw new HttpError(413, `The body is over the limit of ${megabytes(LIMITS.stackSize)}.`);
  return parseText(textOf(request));
}

/** For a route whose members may all be left out. */
export function documentOrNothing(request: ApiRequest): Json {
  return request.body.length === 0 ? {} : documentOf(request);
}

/** For what Trimtab itself wrote, which the limits and number rules of a stack do not bind. */
export function largeJsonOf(request: ApiRequest): Json {
  const body = parseJson(textOf(request));
  if (body === undefined) throw new HttpError(400, "The body is not JSON, or is cut short.");
  return body;
}

/** `kind` is what a name that the schema lacks is called in the error. */
export function validated<Schema extends z.ZodObject>(
  schema: Schema,
  value: unknown,
  kind = "member",
): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: requiredIfMissing });
  if (parsed.success) return parsed.data;
  const known = Object.keys(schema.shape);
  const describeUnknown = (name: string): string => `is an unknown ${kind}${suggestion(name, known)}`;
  throw new InputError(schemaProblems(parsed.error.issues, ({ keys }) => keys.map(describeUnknown)));
}
