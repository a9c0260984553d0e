import { isObject, member, setMember, type Json, type Path } from "./json.ts";

/** Paths into a body in its write shape. A step `*` is any one member or item; `**` is any depth. */
export type PathPattern = string[];

/** Reads a field of a definition, in which a step of digits is an index when it meets a list. */
export function fieldOf(value: Json | undefined, field: PathPattern): Json | undefined {
  return field.reduce((inner, step) => member(inner, Array.isArray(inner) ? Number(step) : step), value);
}

/** The field as text, where it is a string or a number. */
export function textOf(value: Json | undefined, field: PathPattern): string | undefined {
  const found = fieldOf(value, field);
  return typeof found === "string" || typeof found === "number" ? String(found) : undefined;
}

export interface FieldMatch {
  path: Path;
  value: Json;
}

/** Every place in `value` that the pattern names. */
export function findAll(value: Json, pattern: PathPattern): FieldMatch[] {
  const matches: FieldMatch[] = [];
  const path: Path = [];
  const lastStepDown = pattern.findLastIndex((step) => step !== "**");
  function enter(step: string | number, inner: Json | undefined, at: number): void {
    // A scalar has no members, so it cannot match while the pattern still has to step down.
    if (inner === undefined || (typeof inner !== "object" && at <= lastStepDown)) return;
    path.push(step);
    visit(inner, at);
    path.pop();
  }
  function visit(inner: Json, at: number): void {
    const step = pattern[at];
    if (step === undefined) {
      matches.push({ path: [...path], value: inner });
    } else if (step === "*" || step === "**") {
      if (step === "**") visit(inner, at + 1);
      const next = step === "*" ? at + 1 : at;
      if (Array.isArray(inner)) inner.forEach((item, index) => enter(index, item, next));
      else if (isObject(inner)) for (const key in inner) enter(key, inner[key], next);
    } else {
      const key = Array.isArray(inner) ? Number(step) : step;
      enter(key, member(inner, key), at + 1);
    }
  }
  visit(value, 0);
  return matches;
}

/** A copy with the value at `path` replaced, or removed where `next` is undefined. */
export function replaced<T extends Json>(value: T, [step, ...rest]: Path, next: Json | undefined): T {
  if (step === undefined) return value;
  const inner = rest.length === 0 ? next : replaced(fieldOf(value, [String(step)]) ?? {}, rest, next);
  if (Array.isArray(value)) return value.map((item, i) => (i === Number(step) ? (inner ?? null) : item)) as T;
  const members = new Map(isObject(value) ? Object.entries(value) : []);
  if (inner === undefined) members.delete(String(step));
  else members.set(String(step), inner);
  return Object.fromEntries(members) as T;
}

function membersWhere<T>(object: Record<string, T>, isKept: (name: string) => boolean): Record<string, T> {
  const kept: Record<string, T> = {};
  for (const name of Object.keys(object)) if (isKept(name)) setMember(kept, name, object[name] as T);
  return kept;
}

export function without<T>(object: Record<string, T>, names: string[]): Record<string, T> {
  return membersWhere(object, (name) => !names.includes(name));
}

export function only<T>(object: Record<string, T>, names: string[]): Record<string, T> {
  return membersWhere(object, (name) => names.includes(name));
}
