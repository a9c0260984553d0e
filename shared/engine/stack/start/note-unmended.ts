// What an apply's reads show to be out of service stays known, even if the run never gets to that resource.
import { remembered } from "../../../planning/decide/plan-resource.ts";
import { unmendedIn } from "../../../planning/decide/unmended.ts";
import type { PlanItem } from "../planner/plan-item.ts";
import type { RunContext } from "../run-context.ts";
import { unmendedDrift } from "../state.ts";

export function noteUnmended(context: RunContext, items: PlanItem[]): void {
  const { inventory, catalogue } = context;
  for (const { declaration, spec, seen: live } of items) {
    const entry = declaration.lookup ? undefined : inventory.at(spec?.address.identity);
    const applied = entry?.applied;
    const type = applied && catalogue.find(applied.spec.address.type);
    if (!entry || !type || entry.drift || live?.state !== "present") continue;
    if (unmendedIn({ type, spec: applied.spec, applied, live }).causes.length === 0) continue;
    const found = remembered(type, applied.spec, applied, live, context.scrubbers.all);
    inventory.put({ ...entry, drift: unmendedDrift(found) });
  }
}
