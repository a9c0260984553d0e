// What expressions work on: JSON in which any part may be secret, or not known until apply.
import { isObject, setMember, type Json, type JsonObject, type Path } from "../../core/json.ts";
import { LIMITS, megabytes, NODE_SIZE, STEP, type Budget } from "../limits.ts";

export const UNKNOWN = Symbol("known after apply");

export class Secret {
  readonly value: UnmarkedValue;
  /** The secret texts that it was made from; a service may echo one of those rather than the whole. */
  readonly origins: readonly string[];

  constructor(value: UnmarkedValue, origins: readonly string[]) {
    this.value = value;
    this.origins = origins;
  }
}

export interface ValueMap {
  [key: string]: Value;
}
/** Not itself secret or unknown, though its members may be. */
export type UnmarkedValue = null | boolean | number | string | Value[] | ValueMap;
export type Value = UnmarkedValue | Secret | typeof UNKNOWN;

/** A mistake that shows only with the values at hand. Its message never quotes one. */
export class ExpressionError extends Error {
  override readonly name = "ExpressionError";
}

export function isMap(value: Value | undefined): value is ValueMap {
  return isObject(value) && !(value instanceof Secret);
}

export function kindOf(value: UnmarkedValue): string {
  if (value === null) return "null";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "string" ? "text" : `a ${typeof value}`;
}

export function conceal(value: Value, origins: readonly string[] = []): Value {
  if (value === UNKNOWN) return value;
  if (!(value instanceof Secret)) return new Secret(value, origins);
  return origins.length === 0 ? value : new Secret(value.value, [...new Set([...value.origins, ...origins])]);
}

/** Whatever is decided by looking at a secret is secret, and by looking at an unknown, unknown. */
export function using(value: Value, work: (open: UnmarkedValue) => Value): Value {
  if (value === UNKNOWN) return value;
  if (!(value instanceof Secret)) return work(value);
  return conceal(work(value.value), typeof value.value === "string" ? [...value.origins, value.value] : value.origins);
}

/** Own members only, so no expression reaches a prototype. Undefined where there is no such member. */
export function step(value: Value | undefined, key: string | number): Value | undefined {
  if (value === UNKNOWN) return value;
  if (value instanceof Secret) {
    const inner = step(value.value, key);
    return conceal(inner ?? null, value.origins);
  }
  if (Array.isArray(value)) return typeof key === "number" ? value.at(key) : undefined;
  return isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function walk(value: Value | undefined, path: Path): Value | undefined {
  return path.reduce(step, value);
}

export function mapOf(entries: Iterable<readonly [string, Value]>): ValueMap {
  const map: ValueMap = {};
  for (const [key, value] of entries) setMember(map, key, value);
  return map;
}

/** A value taken apart into plain JSON and the paths that are secret or unknown. Unknown places hold null. */
export interface FlatValue {
  json: Json;
  secretPaths: Path[];
  secretTexts: string[];
  unknownPaths: Path[];
}

export function flatten(root: Value, budget: Budget): FlatValue {
  // Most arguments are one short text.
  if (typeof root === "string" && root.length < 1000) {
    budget.spend(STEP + root.length);
    return { json: root, secretPaths: [], secretTexts: [], unknownPaths: [] };
  }
  const secretPaths: Path[] = [];
  const unknownPaths: Path[] = [];
  const texts = new Set<string>();
  const path: Path = [];
  let size = 0;

  function child(key: string | number, value: Value, secret: boolean): Json {
    path.push(key);
    const json = visit(value, secret);
    path.pop();
    return json;
  }

  function visit(value: Value, secret: boolean): Json {
    const length = typeof value === "string" ? value.length : 0;
    budget.spend(STEP + length);
    size += length + NODE_SIZE;
    checkSize(size);
    if (value === UNKNOWN) {
      unknownPaths.push([...path]);
      return null;
    }
    if (value instanceof Secret) {
      if (!secret) secretPaths.push([...path]);
      budget.spend(STEP * value.origins.length);
      for (const text of value.origins) if (text !== "") texts.add(text);
      return visit(value.value, true);
    }
    if (typeof value !== "object" || value === null) {
      if (secret && (length > 0 || typeof value === "number")) texts.add(String(value));
      return value;
    }
    if (path.length >= LIMITS.depth) throw new ExpressionError(`nested more than ${LIMITS.depth} levels deep`);
    if (Array.isArray(value)) return value.map((item, index) => child(index, item, secret));
    const json: JsonObject = {};
    for (const key of Object.keys(value)) {
      size += key.length;
      budget.spend(key.length);
      setMember(json, key, child(key, value[key] ?? null, secret));
    }
    return json;
  }

  const json = visit(root, false);
  return { json, secretPaths, secretTexts: [...texts], unknownPaths };
}

export function checkSize(size: number): void {
  if (size <= LIMITS.valueSize) return;
  throw new ExpressionError(`the value is over the limit of ${megabytes(LIMITS.valueSize)}`);
}

/** For work that looks at every part of its inputs: one secret or unknown part marks the whole result. */
export function usingAll(values: Value[], budget: Budget, work: (plain: Json[]) => Value): Value {
  const flat = values.map((value) => flatten(value, budget));
  if (flat.some(({ unknownPaths }) => unknownPaths.length > 0)) return UNKNOWN;
  const result = work(flat.map(({ json }) => json));
  if (flat.every(({ secretPaths }) => secretPaths.length === 0)) return result;
  return conceal(result, [...new Set(flat.flatMap(({ secretTexts }) => secretTexts))]);
}

/** Replaces the places that the paths name. A path that runs on into a string (JSON held there) marks the string. */
export function mark(value: Value, paths: Path[], marker: (found: Value) => Value): Value {
  if (paths.length === 0) return value;
  if (paths.some((path) => path.length === 0) || typeof value === "string") return marker(value);
  const below = new Map<string, Path[]>();
  for (const [first, ...rest] of paths) {
    const siblings = below.get(String(first)) ?? [];
    below.set(String(first), siblings);
    siblings.push(rest);
  }
  const markChild = (key: string, child: Value): Value => mark(child, below.get(key) ?? [], marker);
  if (Array.isArray(value)) return value.map((item, index) => markChild(String(index), item));
  return isMap(value) ? mapOf(Object.entries(value).map(([key, item]) => [key, markChild(key, item)])) : value;
}

/** Merges maps member by member; anything else in `over` wins. */
export function overlay(base: Value | undefined, over: Value, budget: Budget): Value {
  return using(over, (upper) => {
    if (!isMap(upper)) return upper;
    return using(base ?? null, (lower) => {
      const merged = new Map(isMap(lower) ? Object.entries(lower) : []);
      for (const [key, value] of Object.entries(upper)) merged.set(key, overlay(merged.get(key), value, budget));
      budget.spend(STEP * (merged.size + 1));
      return mapOf(merged);
    });
  });
}
