// A request comes alone, so what it needs may still be on its way. It waits for that until its timeout.
import { MINUTE } from "../../../core/time.ts";
import { timeoutOf } from "../../../model/stack.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import type { Inventory } from "../inventory.ts";
import { FILE, GROUPS, ONLY, type WorkItem } from "../state.ts";
import { refusal } from "../planner/rules.ts";
import type { RunContext } from "../run-context.ts";
import type { Workload } from "./workload.ts";

const DEFAULT_TIMEOUT = 30 * MINUTE;

export function waitFor(desk: RunContext, name: string, node: WorkItem, reason: string, timeout: () => number): void {
  const deadline = node.deadline ?? desk.run.createdAt + timeout();
  const failure = { message: `Timed out. ${reason}.`, code: "Timeout", next: "Send it again once that is there." };
  if (Date.now() < deadline) desk.hold(name, { ...node, deadline }, reason, deadline);
  else desk.fail(name, node, failure);
}

/** The keys on a way from `dependsOn` back to `key`, if there is one. */
function cycleThrough(book: Inventory, key: string, dependsOn: string[]): string[] | undefined {
  const cameFrom = new Map(dependsOn.map((name) => [name, key]));
  for (const name of cameFrom.keys()) {
    if (name === key) break;
    for (const next of book.under(name)?.declaration.dependsOn ?? book.members(name)) {
      if (!cameFrom.has(next)) cameFrom.set(next, name);
    }
  }
  if (!cameFrom.has(key)) return undefined;
  const cycle = [key];
  do cycle.unshift(cameFrom.get(cycle[0] as string) as string);
  while (cycle[0] !== key);
  return cycle;
}

/** If not, the node is held or failed. */
export function referencesAreReady(desk: RunContext, workload: Workload, name: string, node: WorkItem): boolean {
  const { book, run, catalogue } = desk;
  const { key, dependsOn = [] } = node.declaration;
  const exists = (need: string): boolean =>
    book.get(need) !== undefined ||
    book.state.get(GROUPS, need)?.every((member) => book.get(member) !== undefined) === true ||
    book.state.get(FILE, ONLY)?.vacant.includes(need) === true;
  const missing = dependsOn.find(
    (need) => !exists(need) || workload.isRunning(need) || workload.isWantedBefore(need, run.generation),
  );
  if (missing !== undefined) {
    waitFor(desk, name, node, `Waiting for ${missing}`, () => {
      const resolution = resolve(node.declaration, { get: () => ({}), members: () => [] }, catalogue);
      if (resolution.kind !== "resolved") return DEFAULT_TIMEOUT;
      return timeoutOf(resolution.spec, book.under(key) ? "update" : "create");
    });
    return false;
  }
  const cycle = cycleThrough(book, key, dependsOn);
  if (cycle !== undefined) desk.refuse(name, node, refusal(`It would close a cycle: ${cycle.join(" -> ")}`));
  return cycle === undefined;
}
