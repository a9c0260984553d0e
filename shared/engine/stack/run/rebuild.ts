// A rebuild reaches beyond its own resource: what blocks the delete steps aside, and what feeds it starts again.
import { closure } from "../../../core/collections.ts";
import type { Catalogue, DriverStep } from "../../../model/driver.ts";
import type { Verdict } from "../../../model/plan.ts";
import type { Spec } from "../../../model/stack.ts";
import { permitDestruction } from "../../../planning/decide/destruction.ts";
import { describeSteps, driverStepsFor } from "../../../planning/decide/driver-steps.ts";
import { addressOf } from "../inventory.ts";
import type { ProtectionOf } from "../planner/plan-removals.ts";
import { changeAt, removalName } from "../planner/rules.ts";
import type { RunContext, StackTurn } from "../run-context.ts";
import type { Entry } from "../state.ts";
import { newItem, type OpenItem, type Remake, type Work } from "../work-item.ts";

type Records = Pick<StackTurn, "inventory" | "catalogue">;

/** The resources that must not exist while this one is deleted. */
export function obstructionsOf({ inventory, catalogue }: Records, entry: Entry): Entry[] {
  return inventory
    .naming(addressOf(entry).identity)
    .filter(({ applied }) => applied && catalogue.find(applied.spec.address.type)?.blocksRebuild);
}

function allObstructions(records: Records, entry: Entry): Entry[] {
  return [...closure(obstructionsOf(records, entry), (blocker) => obstructionsOf(records, blocker))];
}

/** Why it cannot be rebuilt at all, if so. Asked before anything steps aside. */
export function immovableObstruction(records: Records, entry: Entry, protectionOf: ProtectionOf): string | undefined {
  const isImmovable = (blocker: Entry): boolean =>
    !permitDestruction({
      remembered: blocker.applied?.spec,
      written: protectionOf(blocker),
      losesData: false,
      lossAccepted: false,
      consented: false,
    }).granted;
  const immovable = allObstructions(records, entry).find(isImmovable);
  return immovable && `${immovable.declaration.key} would have to be deleted for the rebuild, and has prevent_destroy`;
}

function sideEffect(
  entry: Entry,
  title: string,
  verdict: Omit<Verdict, "diff">,
  work: Work,
  after: string[],
): OpenItem {
  const address = addressOf(entry);
  const { key } = entry.declaration;
  const change = changeAt(`${key} (${title})`, address, { ...verdict, diff: [] });
  return { ...newItem({ key }, address.identity, change, work), after };
}

/** Adds items that remove what blocks `rebuilt`, and that make it again afterwards. Returns those to wait for. */
export function clearTheWay(context: RunContext, name: string, rebuilt: Entry): string[] {
  const clearing = (entry: Entry): string => `clear ${name} ${addressOf(entry).identity}`;
  const blockers = allObstructions(context, rebuilt);
  const blocks = [rebuilt, ...blockers].map((entry) => addressOf(entry).identity);
  for (const entry of blockers) {
    const removal = { action: "delete", reason: `Makes way for the rebuild of ${name}` } as const;
    const first = obstructionsOf(context, entry).map(clearing);
    context.put(clearing(entry), sideEffect(entry, "stepping aside", removal, { goal: "make-way", blocks }, first));
    if (context.item(removalName(entry)) !== undefined) continue;
    const creation = { action: "create", reason: `Follows the rebuild of ${name}` } as const;
    const work: Remake = { goal: "remake", references: entry.references };
    const after = [name, clearing(entry), entry.declaration.key];
    context.put(`remake ${name} ${addressOf(entry).identity}`, sideEffect(entry, "made again", creation, work, after));
  }
  return obstructionsOf(context, rebuilt).map(clearing);
}

/** What a resource must do once one that it names has been made anew. */
export function refillSteps(catalogue: Catalogue, spec: Spec): DriverStep[] {
  const type = catalogue.find(spec.address.type);
  return type ? driverStepsFor(type, "refill", spec, { state: "present", body: spec.body }) : [];
}

export function refillFeeders(context: RunContext, name: string, rebuilt: Entry): void {
  for (const entry of context.inventory.naming(addressOf(rebuilt).identity)) {
    const steps = entry.applied && describeSteps(refillSteps(context.catalogue, entry.applied.spec));
    if (steps === undefined || context.item(removalName(entry)) !== undefined) continue;
    const verdict = { action: "update", reason: `Fills ${name} again after its rebuild`, steps } as const;
    const item = sideEffect(entry, "started again", verdict, { goal: "refill" }, [entry.declaration.key]);
    context.put(`refill ${name} ${addressOf(entry).identity}`, item);
  }
}

/** At the end of a run: a refill that did not succeed stays owed, for the next apply or repair. */
export function oweMissedRefills(context: RunContext): void {
  const { inventory, catalogue } = context;
  for (const [, { work, state, identity }] of context.items()) {
    const entry = work.goal === "refill" && state.status !== "succeeded" ? inventory.at(identity) : undefined;
    if (entry?.applied === undefined) continue;
    inventory.put({ ...entry, applied: { ...entry.applied, owed: refillSteps(catalogue, entry.applied.spec) } });
  }
}
