import type { JsonObject } from "../../../../shared/core/json.ts";
import type { Table } from "../../contents.ts";
import { Refusal, type Call } from "../../protocol.ts";
import { asText } from "../../values.ts";

export interface Stored {
  etag: string;
  /** With its secrets, which only answers hide. */
  definition: JsonObject;
}

/** What one collection adds to the operations that all of them share. */
export interface Collection {
  noun: string;
  names: RegExp;
  /** The first api-version that has it, previews aside. */
  since?: string;
  /** Checks a request's body and fills in what the service adds. */
  accept(call: Call, body: JsonObject, old: JsonObject | undefined): JsonObject;
  /** What a later read shows beyond the write's own answer. */
  onRead?(definition: JsonObject): JsonObject;
  afterCreate?(call: Call, name: string, definition: JsonObject): void;
  /** Refuses the delete, or removes what goes with the object. */
  beforeDelete?(call: Call, name: string): void;
}

export const DASHED_NAME = /^(?=.{1,128}$)[a-z\d]([a-z\d-]*[a-z\d])?$/;
export const INDEX_NAME = /^(?!.*(--|__))[a-z\d][a-z\d_-]{1,127}$/;

export function definitionsOf(call: Call, collection: string): Table<Stored> {
  return call.contents.table(collection);
}

/** Most of this service's errors have an empty code. */
export function invalid(message: string): Refusal {
  return new Refusal(400, "", `The request is invalid. Details: ${message}`);
}

export function notAllowed(code: string, message: string): Refusal {
  return new Refusal(400, "OperationNotAllowed", message, { details: [{ code, message }] });
}

export function requireMembers(body: JsonObject, ...names: string[]): void {
  const missing = names.find((name) => (body[name] ?? "") === "");
  if (missing) throw invalid(`The ${missing} field is required.`);
}

export function requireExisting(call: Call, collection: string, noun: string, name: string): void {
  if (!definitionsOf(call, collection).has(name)) throw invalid(`The ${noun} '${name}' does not exist.`);
}

export function refuseIfUsed(
  call: Call,
  what: string,
  code: string,
  collection: string,
  uses: (definition: JsonObject) => boolean,
): void {
  const users = [...definitionsOf(call, collection).values()].filter(({ definition }) => uses(definition));
  if (users.length === 0) return;
  const names = users.map(({ definition }) => asText(definition.name)).join(", ");
  throw notAllowed(code, `Cannot delete ${what} because it is referenced by these ${collection}: ${names}.`);
}
