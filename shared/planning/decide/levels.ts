import { append } from "../../core/collections.ts";
import type { Declaration } from "../../model/stack.ts";

/** The names by which others can depend on it. */
export function namesOf({ key, group }: Pick<Declaration, "key" | "group">): string[] {
  return group === undefined ? [key] : [key, group];
}

/** Takes one off a count each time that its key is listed, and returns the keys whose counts reach zero. */
function decrementEach<Key>(counts: Map<Key, number>, keys: Key[]): Key[] {
  const reachedZero: Key[] = [];
  for (const key of keys) {
    const left = (counts.get(key) ?? 0) - 1;
    counts.set(key, left);
    if (left === 0) reachedZero.push(key);
  }
  return reachedZero;
}

/** Groups declarations so that each depends only on earlier groups. Members of a cycle come last. */
export function inLevels(declarations: Declaration[]): Declaration[][] {
  if (declarations.every(({ dependsOn }) => !dependsOn?.length)) return [declarations];
  const unplaced = new Map<string, number>();
  for (const name of declarations.flatMap(namesOf)) unplaced.set(name, (unplaced.get(name) ?? 0) + 1);
  const dependents = new Map<string, Declaration[]>();
  const waitingFor = new Map<Declaration, number>();
  for (const declaration of declarations) {
    const needs = new Set(declaration.dependsOn?.filter((name) => unplaced.has(name)));
    for (const name of needs) append(dependents, name, declaration);
    waitingFor.set(declaration, needs.size);
  }
  const levels: Declaration[][] = [];
  let level = declarations.filter((declaration) => waitingFor.get(declaration) === 0);
  while (level.length > 0) {
    levels.push(level);
    const fullyPlaced = decrementEach(unplaced, level.flatMap(namesOf));
    const unblocked = fullyPlaced.flatMap((name) => dependents.get(name) ?? []);
    level = decrementEach(waitingFor, unblocked);
  }
  return [...levels, declarations.filter((declaration) => waitingFor.get(declaration) !== 0)];
}
