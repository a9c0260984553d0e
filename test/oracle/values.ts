// The oracle's own reading of JSON. Sharing the planner's would let one mistake hide in both.
import { isDeepStrictEqual } from "node:util";

/** A step into a list is its item's `name`. */
export type Path = string[];

export const isMap = (value: unknown): value is Record<string, any> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.values(value).every(isEmpty) : (value ?? "") === "";
}

/** The members of a map, or the items of a list in which each has a name. */
function membersOf(value: unknown): Record<string, any> | undefined {
  if (!Array.isArray(value)) return isMap(value) ? value : undefined;
  const isNamed = value.every((item) => typeof item?.name === "string");
  return isNamed ? Object.fromEntries(value.map((item) => [item.name, item])) : undefined;
}

export const valueAt = (value: unknown, path: Path): any => path.reduce((at, step) => membersOf(at)?.[step], value);

/** A copy with `value` at `path`, or with nothing there if it is undefined. */
export function withValue(whole: any, [step, ...rest]: Path, value: unknown): any {
  if (step === undefined) return value;
  if (value === undefined && valueAt(whole, [step, ...rest]) === undefined) return whole;
  const child = withValue(valueAt(whole, [step]), rest, value);
  const members = Object.entries({ ...membersOf(whole), [step]: child }).filter(([, kept]) => kept !== undefined);
  return Array.isArray(whole) ? members.map(([, item]) => item) : Object.fromEntries(members);
}

/** Every value that is not a map, with its path. */
export function leavesOf(value: unknown, path: Path = []): [Path, unknown][] {
  if (!isMap(value)) return [[path, value]];
  return Object.entries(value).flatMap(([step, child]) => leavesOf(child, [...path, step]));
}

export const overlaps = (a: Path, b: Path) => a.every((step, i) => i >= b.length || step === b[i]);

export function changedPaths(before: unknown, after: unknown, path: Path = []): Path[] {
  if (isDeepStrictEqual(before, after) || (isEmpty(before) && isEmpty(after))) return [];
  const [was, is] = [membersOf(before ?? {}), membersOf(after ?? {})];
  if (!was || !is) return [path];
  return Object.keys({ ...was, ...is }).flatMap((step) => changedPaths(was[step], is[step], [...path, step]));
}

/** Where `held` lacks what is `declared`. A map may hold more than was declared, and a list may not. */
export function missingPaths(declared: unknown, held: any, path: Path = []): Path[] {
  if (isMap(declared))
    return Object.keys(declared).flatMap((step) => missingPaths(declared[step], held?.[step], [...path, step]));
  if (isEmpty(declared)) return isEmpty(held) ? [] : [path];
  if (!Array.isArray(declared)) return spelling(declared) === spelling(held) ? [] : [path];
  if (!Array.isArray(held) || held.length !== declared.length) return [path];
  if (membersOf(declared)) return missingPaths(membersOf(declared), membersOf(held), path);
  return declared.every((item) => held.some((other) => missingPaths(item, other).length === 0)) ? [] : [path];
}

const spelling = (value: unknown) => (typeof value === "string" ? value.replace(/\.000Z$/, "Z") : value);

/** Reads a plan's `a.b["c.d"][0].e`. A position says nothing of which item is meant, so the path ends at the list. */
export function parsePath(text: string): { path: Path; isWhole: boolean } {
  const [named = "", ...positions] = text.split(/\[\d+\]/);
  const steps = named.match(/"(?:[^"\\]|\\.)*"|[^.[\]]+/g) ?? [];
  return { path: steps.map((step) => (step.startsWith('"') ? JSON.parse(step) : step)), isWhole: !positions.length };
}
