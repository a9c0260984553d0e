import { append } from "../../core/collections.ts";
import type { Declaration } from "../../model/stack.ts";

/** The names by which others can depend on it. */
export function namesOf({ key, group }: Pick<Declaration, "key" | "group">): string[] {
  return group === undefined ? [key] : [key, group];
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
  const countDown = <K>(counts: Map<K, number>, key: K): boolean =>
    counts.set(key, (counts.get(key) ?? 0) - 1).get(key) === 0;
  const levels: Declaration[][] = [];
  for (let level = declarations.filter((declaration) => waitingFor.get(declaration) === 0); level.length > 0;) {
    levels.push(level);
    const placed = level.flatMap(namesOf).filter((name) => countDown(unplaced, name));
    level = placed.flatMap((name) => dependents.get(name) ?? []).filter((next) => countDown(waitingFor, next));
  }
  return [...levels, declarations.filter((declaration) => waitingFor.get(declaration) !== 0)];
}
