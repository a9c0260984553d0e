import { namesOf } from "../../../planning/decide/levels.ts";
import { needsOf, type Inventory } from "../inventory.ts";
import { isOver, itemsOf, RUNS, type WorkItem } from "../state.ts";

export function namesOfNode({ declaration, identity }: WorkItem): string[] {
  return identity === undefined ? namesOf(declaration) : [...namesOf(declaration), identity];
}

/** What all the runs of a stack are doing, so that they keep out of each other's way. */
export class Workload {
  /** Keys and identities whose task is at an endpoint. There is never more than one for each. */
  readonly #running = new Set<string>();
  /** The oldest apply or request that has yet to finish with each key, group and identity. */
  readonly #wanted = new Map<string, number>();
  /** What is still needed by resources that requests are about to delete. */
  readonly #neededByLeavers = new Set<string>();

  constructor(book: Inventory) {
    for (const run of book.state.all(RUNS).values()) {
      for (const node of book.state.all(itemsOf(run.id)).values()) {
        if (isOver(node) || node.goal === "pass") continue;
        if (node.at !== undefined) this.noteRunning(node);
        if (run.kind === "drift" || run.kind === "repair") continue;
        for (const name of node.goal === "lookup" ? namesOf(node.declaration) : namesOfNode(node)) {
          this.#wanted.set(name, Math.min(run.generation, this.#wanted.get(name) ?? Infinity));
        }
        const leaver = run.kind === "request" && node.goal === "remove" ? book.under(node.declaration.key) : undefined;
        for (const need of leaver ? needsOf(leaver) : []) this.#neededByLeavers.add(need);
      }
    }
  }

  noteRunning({ goal, declaration, identity }: WorkItem): void {
    if (goal === "lookup" || identity === undefined) return;
    this.#running.add(identity);
    // Removing what a key has left behind does not occupy the key.
    if (goal !== "remove") this.#running.add(declaration.key);
  }

  isRunning(name: string): boolean {
    return this.#running.has(name);
  }

  isWantedBefore(name: string, generation: number): boolean {
    return (this.#wanted.get(name) ?? Infinity) < generation;
  }

  isNeededByLeaver(name: string): boolean {
    return this.#neededByLeavers.has(name);
  }

  has(name: string): boolean {
    return this.#running.has(name) || this.#wanted.has(name);
  }
}
