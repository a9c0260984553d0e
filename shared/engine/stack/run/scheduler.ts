// Starts whatever in a run is ready. It keeps no counters: readiness is worked out from the nodes each time.
import { needsOf } from "../inventory.ts";
import { launch } from "./launch.ts";
import { isOver, type WorkItem } from "../state.ts";
import type { RunContext } from "../run-context.ts";
import { namesOfNode, type Workload } from "./workload.ts";

/** Counts unfinished nodes under names, and remembers a node that broke under each. */
class Tally {
  readonly #open = new Map<string, number>();
  readonly #broken = new Map<string, string>();

  count(names: string[], node: WorkItem, change: 1 | -1): void {
    for (const name of names) {
      if (!isOver(node)) this.#open.set(name, (this.#open.get(name) ?? 0) + change);
      else if (node.broken && change > 0) this.#broken.set(name, node.view.key);
    }
  }

  isOpen(names: string[]): boolean {
    return names.some((name) => (this.#open.get(name) ?? 0) > 0);
  }

  brokenBy(names: string[]): string | undefined {
    return names.map((name) => this.#broken.get(name)).find((key) => key !== undefined);
  }
}

/** A node whose address is not known yet may turn out to be a resource of its type that is about to be removed. */
const anyOfType = ({ view }: WorkItem): string => `any ${view.type}`;

class Order {
  /** By the names that a node answers to. */
  readonly #providers = new Tally();
  /** By the names that a node's resource still needed when it was last applied. */
  readonly #users = new Tally();
  readonly #desk: RunContext;

  constructor(desk: RunContext) {
    this.#desk = desk;
  }

  count(name: string, node: WorkItem, change: 1 | -1): void {
    const names = node.goal === "remove" || node.goal === "refresh" ? [] : namesOfNode(node);
    const own = names.filter((other) => other !== name && (!node.remake || other === node.identity));
    this.#providers.count([name, ...own], node, change);
    if (node.goal !== "remove" && node.goal !== "converge") return;
    const { book } = this.#desk;
    const entry = book.at(node.identity);
    const entries =
      node.goal === "remove" && entry ? [entry] : [entry ?? [], book.allUnder(node.declaration.key)].flat();
    const needs = node.makesWayFor || node.remake ? [] : entries.flatMap(needsOf);
    this.#users.count(node.goal === "converge" && !node.identity ? [...needs, anyOfType(node)] : needs, node, change);
  }

  /** `loosely` ignores the order that was only inferred, which may form a cycle. */
  obstacle(node: WorkItem, loosely: boolean): { brokenBy: string } | "open" | undefined {
    const declared = [...(node.declaration.dependsOn ?? []), ...(node.after ?? [])];
    const removing = node.goal === "remove" && !node.makesWayFor;
    const [tally, inferred] = removing
      ? [this.#users, [...namesOfNode(node), anyOfType(node)]]
      : [this.#providers, node.references?.filter((identity) => identity !== node.identity) ?? []];
    const brokenBy = this.#providers.brokenBy(declared) ?? tally.brokenBy(inferred);
    if (brokenBy !== undefined && !node.remake) return { brokenBy };
    return this.#providers.isOpen(declared) || (!loosely && tally.isOpen(inferred)) ? "open" : undefined;
  }
}

/** Returns whether any node ended, which may have freed others. */
function pass(desk: RunContext, workload: Workload, loosely: boolean): { ended: boolean; stuck: boolean } {
  const nodes = desk.nodes();
  const order = new Order(desk);
  for (const [name, node] of nodes) order.count(name, node, 1);
  const claimed = new Map<string | undefined, string>();
  for (const [name, node] of nodes)
    if (node.goal === "converge" && node.identity && !claimed.has(node.identity)) claimed.set(node.identity, name);

  let ended = false;
  let moving = false;
  let waiting = false;
  for (const [name] of nodes) {
    const node = desk.node(name) as WorkItem;
    moving ||= node.at !== undefined;
    if (isOver(node) || node.at !== undefined) continue;
    const obstacle = order.obstacle(node, loosely && !moving && !ended);
    waiting ||= obstacle === "open";
    if (obstacle === "open") continue;
    order.count(name, node, -1);
    if (obstacle === undefined) desk.guard(name, () => launch({ desk, workload, claimed }, name, node));
    else desk.skip(name, node, `Skipped, because ${obstacle.brokenBy} did not succeed`);
    const after = desk.node(name) as WorkItem;
    order.count(name, after, 1);
    if (isOver(after)) ended = true;
    else moving = true;
  }
  return { ended, stuck: waiting && !moving && !ended };
}

/** Returns whether any node ended. */
export function advance(desk: RunContext, workload: Workload): boolean {
  let endedAny = false;
  for (let loosely = false; ;) {
    const { ended, stuck } = pass(desk, workload, loosely);
    endedAny ||= ended;
    if (stuck && loosely) {
      for (const [name, node] of desk.nodes()) {
        if (!isOver(node))
          desk.fail(name, node, { message: "It is part of, or waits for, a cycle of dependencies.", code: "Cycle" });
      }
      return true;
    }
    if (!ended && !stuck) return endedAny;
    loosely = stuck;
  }
}
