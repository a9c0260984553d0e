// A rebuild reaches beyond its own resource: what blocks the delete steps aside, and what feeds it starts again.
import { closure } from "../../planning/levels.ts";
import type { ResourceType } from "../../services/contract.ts";
import { addressOf, declarationOf } from "./book.ts";
import { isOver, type Entry, type Node } from "./model.ts";
import { removalName } from "./plan.ts";
import { changeAt } from "./rules.ts";
import { pendingView, type RunDesk } from "./run-desk.ts";

function namers(desk: RunDesk, named: Entry, isWanted: (type: ResourceType) => boolean): Entry[] {
  const { identity } = addressOf(named);
  return desk.book.entries().filter((entry) => {
    const type = entry.references?.includes(identity) && entry.applied && desk.catalogue.find(addressOf(entry).type);
    return type ? isWanted(type) : false;
  });
}

export function obstructionsOf(desk: RunDesk, entry: Entry): Entry[] {
  return namers(desk, entry, (type) => type.blocksRebuild === true);
}

function asideNode(
  entry: Entry,
  goal: Node["goal"],
  title: string,
  action: "delete" | "create" | "update",
  reason: string,
): Node {
  const address = addressOf(entry);
  const { key } = entry.declaration;
  const view = pendingView(changeAt(`${key} (${title})`, address, { action, reason, diff: [] }));
  return { goal, view, declaration: { key }, identity: address.identity, aside: true };
}

/** Adds nodes that remove what blocks `rebuilt`, and that make it again afterwards. Returns those to wait for. */
export function clearTheWay(desk: RunDesk, name: string, rebuilt: Entry): string[] {
  const clearing = (entry: Entry): string => `clear ${addressOf(entry).identity}`;
  for (const entry of closure(obstructionsOf(desk, rebuilt), (blocker) => obstructionsOf(desk, blocker))) {
    const { key } = entry.declaration;
    const after = obstructionsOf(desk, entry).map(clearing);
    if (desk.node(clearing(entry)) === undefined) {
      const removal = asideNode(entry, "remove", "stepping aside", "delete", `Makes way for the rebuild of ${name}`);
      desk.put(clearing(entry), { ...removal, temporary: true, after });
    }
    const planned = desk.node(key);
    if (desk.node(removalName(entry)) !== undefined || planned?.goal === "remove") continue;
    const remake =
      planned?.goal === "converge" && !isOver(planned) && planned.at === undefined
        ? { ...planned, seen: undefined }
        : {
            ...asideNode(entry, "converge", "made again", "create", `Follows the rebuild of ${name}`),
            declaration: declarationOf(entry),
            references: entry.references,
          };
    if (planned?.at === undefined)
      desk.put(key, { ...remake, after: [...(remake.after ?? []), name, clearing(entry)] });
  }
  return obstructionsOf(desk, rebuilt).map(clearing);
}

export function refreshFeeders(desk: RunDesk, name: string, rebuilt: Entry): void {
  for (const entry of namers(desk, rebuilt, (type) => type.driver.afterRebuild !== undefined)) {
    if (desk.node(removalName(entry)) !== undefined) continue;
    const node = asideNode(entry, "refresh", "started again", "update", `Fills ${name} again after its rebuild`);
    desk.put(`refresh ${name} ${addressOf(entry).identity}`, { ...node, after: [entry.declaration.key] });
  }
}
