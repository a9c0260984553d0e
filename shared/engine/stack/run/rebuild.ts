// A rebuild reaches beyond its own resource: what blocks the delete steps aside, and what feeds it starts again.
import type { Change } from "../../../model/plan.ts";
import { addressOf } from "../inventory.ts";
import { removalName } from "../planner/rules.ts";
import {
  allObstructions,
  madeAgain,
  obstructionsOf,
  refillsOf,
  refillSteps,
  steppingAside,
} from "../planner/side-effects.ts";
import type { RunContext } from "../run-context.ts";
import type { Entry } from "../state.ts";
import { newItem, type OpenItem, type Remake, type Work } from "../work-item.ts";

function itemFor(entry: Entry, change: Change, work: Work, after: string[]): OpenItem {
  return { ...newItem({ key: entry.declaration.key }, addressOf(entry).identity, change, work), after };
}

/** Adds items that remove what blocks `rebuilt`, and that make it again afterwards. Returns those to wait for. */
export function clearTheWay(context: RunContext, name: string, rebuilt: Entry): string[] {
  const clearing = (entry: Entry): string => `clear ${name} ${addressOf(entry).identity}`;
  const remaking = (entry: Entry): string => `remake ${name} ${addressOf(entry).identity}`;
  const blockers = allObstructions(context, rebuilt);
  const blocks = [rebuilt, ...blockers].map((entry) => addressOf(entry).identity);
  for (const entry of blockers) {
    const first = obstructionsOf(context, entry).map(clearing);
    context.put(clearing(entry), itemFor(entry, steppingAside(entry, name), { goal: "make-way", blocks }, first));
    if (context.item(removalName(entry)) !== undefined) continue;
    const work: Remake = { goal: "remake", references: entry.references };
    const after = [name, clearing(entry), entry.declaration.key];
    context.put(remaking(entry), itemFor(entry, madeAgain(entry, name), work, after));
  }
  return obstructionsOf(context, rebuilt).map(clearing);
}

/** While it is not known that `rebuilt` is there, the refills are skipped, and so stay owed. */
export function refillFeeders(context: RunContext, name: string, rebuilt: Entry, made: "seen" | "unconfirmed"): void {
  for (const { entry, change } of refillsOf(context, rebuilt, name)) {
    if (context.item(removalName(entry)) !== undefined) continue;
    const item = itemFor(entry, change, { goal: "refill" }, [entry.declaration.key]);
    const refilling = `refill ${name} ${addressOf(entry).identity}`;
    if (made === "seen") context.put(refilling, item);
    else context.skip(refilling, item, `Stays owed, because ${name} was not seen to be made`);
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
