import { randomUUID } from "node:crypto";
import { isObject, type Json, type JsonObject } from "../../shared/core/json.ts";

export const guidPattern = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function hexId(): string {
  return randomUUID().replaceAll("-", "");
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

export function unixTime(milliseconds: number): number {
  return Math.floor(milliseconds / 1000);
}

export function asObject(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function asList(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function asObjects(value: Json | undefined): JsonObject[] {
  return asList(value).filter(isObject);
}

export function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

/** The named members that are set to something other than null. */
export function pick(source: JsonObject, ...names: string[]): JsonObject {
  return Object.fromEntries(Object.entries(source).filter(([name, value]) => names.includes(name) && value !== null));
}

export function omit(source: JsonObject, ...names: string[]): JsonObject {
  return Object.fromEntries(Object.entries(source).filter(([name]) => !names.includes(name)));
}

/** `given`, with a default wherever it has nothing or null. */
export function withDefaults(given: Json | undefined, defaults: JsonObject): JsonObject {
  const filled = { ...defaults, ...asObject(given) };
  for (const [name, value] of Object.entries(defaults)) filled[name] ??= value;
  return filled;
}

/** A copy in which every object, innermost first, has gone through `change`. */
export function mapObjects(value: Json, change: (object: JsonObject) => JsonObject): Json {
  if (Array.isArray(value)) return value.map((item) => mapObjects(item, change));
  if (!isObject(value)) return value;
  return change(Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapObjects(item, change)])));
}

export function* objectsIn(value: Json | undefined): Generator<JsonObject> {
  if (isObject(value)) yield value;
  if (typeof value === "object" && value !== null) for (const item of Object.values(value)) yield* objectsIn(item);
}
