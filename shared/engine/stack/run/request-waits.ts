// A request comes alone, so what it needs may still be on its way. It waits for that until its timeout.
import { MINUTE } from "../../../core/time.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import { timeoutOf } from "../../../model/stack.ts";
import type { Inventory } from "../inventory.ts";
import { refusal } from "../planner/rules.ts";
import type { RunContext } from "../run-context.ts";
import { FILE, GROUPS, SOLE_KEY } from "../state.ts";
import type { Converge, OpenItem } from "../work-item.ts";
import type { Workload } from "./workload.ts";

const DEFAULT_TIMEOUT = 30 * MINUTE;

export function waitFor(
  context: RunContext,
  name: string,
  item: OpenItem,
  reason: string,
  timeout: () => number,
): void {
  const deadline = item.deadline ?? context.run.createdAt + timeout();
  const failure = { message: `Timed out. ${reason}.`, code: "Timeout", next: "Send it again once that is there." };
  if (context.clock.now() < deadline) context.hold(name, { ...item, deadline }, reason, deadline);
  else context.fail(name, item, failure);
}

/** The keys on a way from `dependsOn` back to `key`, if there is one. */
function cycleThrough(inventory: Inventory, key: string, dependsOn: string[]): string[] | undefined {
  const cameFrom = new Map(dependsOn.map((name) => [name, key]));
  for (const name of cameFrom.keys()) {
    if (name === key) break;
    for (const next of inventory.under(name)?.declaration.dependsOn ?? inventory.members(name)) {
      if (!cameFrom.has(next)) cameFrom.set(next, name);
    }
  }
  if (!cameFrom.has(key)) return undefined;
  const cycle = [key];
  do cycle.unshift(cameFrom.get(cycle[0] as string) as string);
  while (cycle[0] !== key);
  return cycle;
}

/** If not, the item is held or failed. */
export function referencesAreReady(
  context: RunContext,
  workload: Workload,
  name: string,
  item: OpenItem<Converge>,
): boolean {
  const { inventory, run, catalogue } = context;
  const { key, dependsOn = [] } = item.work.declaration;
  const exists = (need: string): boolean =>
    inventory.get(need) !== undefined ||
    inventory.state.get(GROUPS, need)?.every((member) => inventory.get(member) !== undefined) === true ||
    inventory.state.get(FILE, SOLE_KEY)?.vacant.includes(need) === true;
  const missing = dependsOn.find(
    (need) => !exists(need) || workload.isRunning(need) || workload.isWantedBefore(need, run.generation),
  );
  if (missing !== undefined) {
    waitFor(context, name, item, `Waiting for ${missing}`, () => {
      const resolution = resolve(item.work.declaration, { get: () => ({}), members: () => [] }, catalogue);
      if (resolution.kind !== "resolved") return DEFAULT_TIMEOUT;
      return timeoutOf(resolution.spec, inventory.under(key) ? "update" : "create");
    });
    return false;
  }
  const cycle = cycleThrough(inventory, key, dependsOn);
  if (cycle !== undefined) context.refuse(name, item, refusal(`It would close a cycle: ${cycle.join(" -> ")}`));
  return cycle === undefined;
}
