// A rebuild reaches beyond its own resource: what blocks the delete steps aside, and what feeds it starts again.
import { closure } from "../../../core/collections.ts";
import type { Catalogue, ResourceType } from "../../../model/driver.ts";
import { permitDestruction } from "../../../planning/decide/destruction.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import type { ProtectionOf } from "../planner/plan-removals.ts";
import { changeAt, removalName } from "../planner/rules.ts";
import { pendingView, type RunContext } from "../run-context.ts";
import type { Entry, WorkItem } from "../state.ts";

interface Records {
  book: Inventory;
  catalogue: Catalogue;
}

function namers({ book, catalogue }: Records, named: Entry, isWanted: (type: ResourceType) => boolean): Entry[] {
  return book.naming(addressOf(named).identity).filter((entry) => {
    const type = entry.applied && catalogue.find(addressOf(entry).type);
    return type !== undefined && isWanted(type);
  });
}

export function obstructionsOf(records: Records, entry: Entry): Entry[] {
  return namers(records, entry, (type) => type.blocksRebuild === true);
}

function allObstructions(records: Records, entry: Entry): Entry[] {
  return [...closure(obstructionsOf(records, entry), (blocker) => obstructionsOf(records, blocker))];
}

/** Why it cannot be rebuilt at all, if so. Asked before anything steps aside. */
export function immovableObstruction(records: Records, entry: Entry, protectionOf: ProtectionOf): string | undefined {
  for (const blocker of allObstructions(records, entry)) {
    const permission = permitDestruction({
      remembered: blocker.applied?.spec,
      written: protectionOf(blocker),
      losesData: false,
      lossAccepted: false,
      consented: false,
    });
    if (!permission.granted) {
      return `${blocker.declaration.key} would have to be deleted for the rebuild, and has prevent_destroy`;
    }
  }
  return undefined;
}

function asideNode(
  entry: Entry,
  goal: WorkItem["goal"],
  title: string,
  action: WorkItem["view"]["action"],
  reason: string,
): WorkItem {
  const address = addressOf(entry);
  const { key } = entry.declaration;
  const view = pendingView(changeAt(`${key} (${title})`, address, { action, reason, diff: [] }));
  return { goal, view, declaration: { key }, identity: address.identity, aside: true };
}

/** Adds nodes that remove what blocks `rebuilt`, and that make it again afterwards. Returns those to wait for. */
export function clearTheWay(desk: RunContext, name: string, rebuilt: Entry): string[] {
  const clearing = (entry: Entry): string => `clear ${name} ${addressOf(entry).identity}`;
  const blockers = allObstructions(desk, rebuilt);
  const makesWayFor = [rebuilt, ...blockers].map((entry) => addressOf(entry).identity);
  for (const entry of blockers) {
    const removal = asideNode(entry, "remove", "stepping aside", "delete", `Makes way for the rebuild of ${name}`);
    desk.put(clearing(entry), { ...removal, makesWayFor, after: obstructionsOf(desk, entry).map(clearing) });
    if (desk.node(removalName(entry)) !== undefined) continue;
    const remake = asideNode(entry, "converge", "made again", "create", `Follows the rebuild of ${name}`);
    const after = [name, clearing(entry), entry.declaration.key];
    desk.put(`remake ${name} ${addressOf(entry).identity}`, {
      ...remake,
      remake: true,
      references: entry.references,
      after,
    });
  }
  return obstructionsOf(desk, rebuilt).map(clearing);
}

export function refreshFeeders(desk: RunContext, name: string, rebuilt: Entry): void {
  for (const entry of namers(desk, rebuilt, (type) => type.driver.afterRebuild !== undefined)) {
    if (desk.node(removalName(entry)) !== undefined) continue;
    const node = asideNode(entry, "refresh", "started again", "update", `Fills ${name} again after its rebuild`);
    desk.put(`refresh ${name} ${addressOf(entry).identity}`, { ...node, after: [entry.declaration.key] });
  }
}
