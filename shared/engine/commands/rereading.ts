// Runs and saved plans as they are shown to whoever reads them later.
import type { Plan } from "../../model/plan.ts";
import type { Run } from "../../model/run.ts";
import type { Needs } from "../parts.ts";
import { openInventory } from "../stack/inventory.ts";
import { scrubRun, scrubSavedPlan, withoutUnmanaged } from "../stack/report/reread.ts";
import { stackScrubber } from "../stack/secrets.ts";
import type { SeenRun } from "./runs.ts";

export type RereadDependencies = Needs<"partitions" | "catalogue">;

export interface Viewer {
  maySeeSecrets: boolean;
}

export async function rereadRun(parts: RereadDependencies, seen: SeenRun, { maySeeSecrets }: Viewer): Promise<Run> {
  const { run } = seen;
  // Following a run's progress, or a message's outcome, must not cost a pass over the stack's secrets.
  if (maySeeSecrets && (!run.done || run.kind === "request")) return run;
  const inventory = seen.inventory ?? (await openInventory(parts.partitions, run.stack));
  const shown = scrubRun(run, stackScrubber(inventory, parts.catalogue));
  return maySeeSecrets ? shown : { ...shown, resources: shown.resources.map(withoutUnmanaged) };
}

export async function rereadPlan(
  parts: RereadDependencies,
  plan: Plan,
  { maySeeSecrets }: Viewer,
  madeWithPlanKey: boolean,
): Promise<Plan> {
  const secrets = stackScrubber(await openInventory(parts.partitions, plan.stack), parts.catalogue);
  const shown = scrubSavedPlan(plan, secrets, madeWithPlanKey);
  return maySeeSecrets || madeWithPlanKey ? shown : { ...shown, changes: shown.changes.map(withoutUnmanaged) };
}
