import { STEP, type Budget } from "../limits.ts";
import type { Declaration } from "../../model/stack.ts";

/** From each key to what it depends on, and from each group to its instances that depend on anything. */
function edgesOf(declarations: Declaration[]): Map<string, string[]> {
  const edges = new Map<string, string[]>();
  for (const { key, group, dependsOn } of declarations) {
    if (dependsOn === undefined) continue;
    edges.set(key, dependsOn);
    if (group === undefined) continue;
    const members = edges.get(group) ?? [];
    members.push(key);
    edges.set(group, members);
  }
  return edges;
}

/** Cycles among the declarations, each from a key round to the same key. It loops, so that a long chain is no trouble. */
export function findCycles(declarations: Declaration[]): string[][] {
  const edges = edgesOf(declarations);
  const cycles: string[][] = [];
  const finished = new Set<string>();
  for (const start of edges.keys()) {
    const trail = finished.has(start) ? [] : [{ key: start, next: 0 }];
    const depths = new Map([[start, 0]]);
    for (let top = trail.at(-1); top !== undefined; top = trail.at(-1)) {
      const key = edges.get(top.key)?.[top.next++];
      if (key === undefined) {
        finished.add(top.key);
        trail.pop();
      } else if (finished.has(key)) continue;
      else if (depths.has(key)) {
        cycles.push([...trail.slice(depths.get(key)).map((step) => step.key), key]);
        // Whatever led here is part of this one problem.
        for (const step of trail.splice(0)) finished.add(step.key);
      } else {
        depths.set(key, trail.length);
        trail.push({ key, next: 0 });
      }
    }
  }
  return cycles;
}

export function describeCycle(cycle: string[]): string {
  const shown = cycle.length > 40 ? [...cycle.slice(0, 20), "…", ...cycle.slice(-20)] : cycle;
  return `a cycle: ${shown.join(" -> ")}`;
}

/** A lookup is never deleted, so its readers depend directly on what it depends on, and are deleted before that. */
export function seeThroughLookups(declarations: Declaration[], budget: Budget): void {
  const behind = edgesOf(declarations.filter(({ lookup }) => lookup));
  if (behind.size === 0) return;
  for (const declaration of declarations) {
    if (declaration.lookup || declaration.dependsOn === undefined) continue;
    // A set also visits what is added on the way.
    const reached = new Set(declaration.dependsOn);
    for (const key of reached) for (const further of behind.get(key) ?? []) reached.add(further);
    budget.spend(STEP * reached.size);
    const resources = [...reached].filter((key) => !key.startsWith("data."));
    declaration.dependsOn = [...new Set([...declaration.dependsOn, ...resources])].sort();
  }
}
