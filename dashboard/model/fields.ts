import { formatPath, type Json, type Path } from "../../shared/core/json.ts";
import type { FieldDiff } from "../../shared/model/plan.ts";
import type { Resource } from "../../shared/model/status.ts";
import { childrenOf, isNamed, nameOf } from "../../shared/planning/compare/values.ts";

export interface FieldRow extends FieldDiff {
  differs: boolean;
}

/** As in the server's paths, an item of a list goes by its name where all have one, wherever the service puts it. */
function* leaves(value: Json, path: Path = []): Generator<[Path, Json]> {
  const members = childrenOf(value);
  const named = Array.isArray(value) && isNamed(value);
  if (members.length === 0 && path.length > 0) yield [path, value];
  for (const [step, inner] of members) yield* leaves(inner, [...path, named ? (nameOf(inner) ?? step) : step]);
}

/**
 * Declared (`after`) beside live (`before`), one row for each field, with drift first. Only the server's comparison
 * says what differs: a service may spell a value otherwise, or add its own, and still be in sync.
 */
export function fieldRows({ declared, live, drift = [] }: Resource): FieldRow[] {
  const drifted = new Set(drift.map(({ path }) => path));
  const rest = new Map<string, FieldRow>();
  for (const [side, body] of [
    ["after", declared],
    ["before", live],
  ] as const) {
    for (const [steps, value] of leaves(body)) {
      if (steps.some((_, depth) => drifted.has(formatPath(steps.slice(0, depth + 1))))) continue;
      const path = formatPath(steps);
      rest.set(path, { ...rest.get(path), path, differs: false, [side]: value });
    }
  }
  return [...drift.map((field) => ({ ...field, differs: true })), ...rest.values()];
}

/** Splits a text round the stretch in which it differs from another, between whole characters. */
export function splitAtDifference(text: string, other: string): [same: string, different: string, same: string] {
  const [own, theirs] = [Array.from(text), Array.from(other)];
  const shorter = Math.min(own.length, theirs.length);
  let start = 0;
  while (start < shorter && own[start] === theirs[start]) start++;
  let tail = 0;
  while (tail < shorter - start && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, start).join(""), own.slice(start, end).join(""), own.slice(end).join("")];
}
