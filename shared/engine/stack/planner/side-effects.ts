// What a rebuild does to other resources. The plan shows these changes and the run makes them, from the same list.
import { closure } from "../../../core/collections.ts";
import { isSelected } from "../../../core/glob.ts";
import type { Catalogue, DriverStep, ResourceType } from "../../../model/driver.ts";
import type { Change, Verdict } from "../../../model/plan.ts";
import type { Spec } from "../../../model/stack.ts";
import { MEANT_TO_STAY, nameSome, onDeleteOf, permitDestruction } from "../../../planning/decide/destruction.ts";
import { describeSteps, driverStepsFor } from "../../../planning/decide/driver-steps.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import type { Entry } from "../state.ts";
import type { PlanItem } from "./plan-item.ts";
import { changeAt, isChildOf, type Consent, type ProtectionOf } from "./rules.ts";

interface Records {
  inventory: Inventory;
  catalogue: Catalogue;
}

export interface SideEffect {
  entry: Entry;
  change: Change;
}

function typeOf(catalogue: Catalogue, entry: Entry): ResourceType | undefined {
  return catalogue.find(addressOf(entry).type);
}

function sideEffect(entry: Entry, title: string, verdict: Omit<Verdict, "diff">): Change {
  return changeAt(`${entry.declaration.key} (${title})`, addressOf(entry), { ...verdict, diff: [] });
}

/** The resources that cannot exist while this one does not. */
export function obstructionsOf({ inventory, catalogue }: Records, rebuilt: Entry): Entry[] {
  return inventory
    .naming(addressOf(rebuilt).identity)
    .filter((entry) => entry.applied && (typeOf(catalogue, entry)?.blocksRebuild || isChildOf(entry, rebuilt)));
}

export function allObstructions(records: Records, rebuilt: Entry): Entry[] {
  return [...closure(obstructionsOf(records, rebuilt), (blocker) => obstructionsOf(records, blocker))];
}

export function steppingAside(blocker: Entry, rebuiltKey: string): Change {
  const reason = `Is deleted for the rebuild of ${rebuiltKey}, and is out of service until that is done`;
  return sideEffect(blocker, "stepping aside", { action: "delete", reason });
}

export function madeAgain(blocker: Entry, rebuiltKey: string): Change {
  return sideEffect(blocker, "made again", { action: "create", reason: `Follows the rebuild of ${rebuiltKey}` });
}

/** What a resource must do once one that it names has been made anew. */
export function refillSteps(catalogue: Catalogue, spec: Spec): DriverStep[] {
  const type = catalogue.find(spec.address.type);
  return type ? driverStepsFor(type, "refill", spec, { state: "present", body: spec.body }) : [];
}

export function refillsOf({ inventory, catalogue }: Records, rebuilt: Entry, rebuiltKey: string): SideEffect[] {
  return inventory.naming(addressOf(rebuilt).identity).flatMap((entry) => {
    const steps = entry.applied && describeSteps(refillSteps(catalogue, entry.applied.spec));
    const reason = `Fills ${rebuiltKey} again, which is made anew`;
    return steps ? [{ entry, change: sideEffect(entry, "started again", { action: "update", reason, steps }) }] : [];
  });
}

/** Whether making it again, after it has vanished, leaves it empty of what its feeders had put in. */
export function comesBackEmpty(catalogue: Catalogue, entry: Entry): boolean {
  return entry.applied !== undefined && typeOf(catalogue, entry)?.holdsData !== undefined;
}

/** Why it may not be rebuilt, if something that would be deleted on the way may not be. Asked before anything is. */
export function rebuildRefusal(
  records: Records,
  rebuilt: Entry,
  protectionOf: ProtectionOf,
  { consented, repairing }: Consent,
): Pick<Verdict, "reason" | "data_loss"> | undefined {
  const refusals = allObstructions(records, rebuilt).flatMap((blocker) => {
    const remembered = blocker.applied?.spec ?? {};
    const written = protectionOf(blocker);
    const lost = typeOf(records.catalogue, blocker)?.holdsData;
    const doubt = onDeleteOf(remembered, written) === "release" ? MEANT_TO_STAY : undefined;
    const permission = permitDestruction({
      remembered,
      written,
      doubt,
      repairing,
      losesData: lost !== undefined,
      lossAccepted: false,
      consented: isSelected(consented, blocker.declaration),
    });
    if (permission.granted) return [];
    const cause = `${blocker.declaration.key} would have to be deleted for the rebuild`;
    const clauses = [cause, lost && `that destroys ${lost}`, doubt, permission.obstacle];
    return [{ reason: clauses.filter((clause) => clause !== undefined).join("; "), data_loss: permission.dataLoss }];
  });
  return refusals.find(({ data_loss }) => !data_loss) ?? refusals[0];
}

/** A rebuild that still lacks consent counts, since a saved plan can be given that when it is applied. */
function isRebuild(catalogue: Catalogue, { change, seen, leaves }: PlanItem): boolean {
  const type = catalogue.find(change.type);
  const deletes = type?.canDelete === true && !type.softDeletes;
  return deletes && !leaves && seen?.state === "present" && (change.action === "replace" || change.data_loss === true);
}

/** Adds to each item what it does to other resources. `isLeaving` ones have a change of their own in the plan. */
export function withSideEffects(
  planning: Records & { protectionOf: ProtectionOf; consent: Consent },
  items: PlanItem[],
  isLeaving: (entry: Entry) => boolean,
): PlanItem[] {
  const { inventory, catalogue, protectionOf, consent } = planning;
  let dependentsOf: ((entry: Entry) => Entry[]) | undefined;
  return items.map((item) => {
    const { change, declaration, spec } = item;
    const entry = change.action === "none" ? undefined : inventory.at(spec?.address.identity);
    if (entry === undefined || declaration.lookup) return item;
    const refills = (): Change[] =>
      refillsOf(planning, entry, change.key).flatMap((refill) => (isLeaving(refill.entry) ? [] : refill.change));
    if (change.action === "create" && comesBackEmpty(catalogue, entry)) return { ...item, sideEffects: refills() };
    if (!isRebuild(catalogue, item)) return item;

    const blockers = allObstructions(planning, entry).filter((blocker) => !isLeaving(blocker));
    const sideEffects = [
      ...blockers.flatMap((blocker) => [steppingAside(blocker, change.key), madeAgain(blocker, change.key)]),
      ...refills(),
    ];
    const refused = rebuildRefusal(planning, entry, protectionOf, consent);
    if (refused && !refused.data_loss) return { ...item, change: { ...change, action: "conflict", ...refused } };

    dependentsOf ??= inventory.dependents();
    const users = [...new Set(dependentsOf(entry).map((user) => user.declaration.key))];
    const clauses = [change.reason, users.length > 0 ? `used by ${nameSome(users)}` : undefined, refused?.reason];
    const reason = clauses.filter((clause) => clause !== undefined).join("; ");
    const lacksConsent = refused && ({ action: "conflict", data_loss: true } as const);
    return { ...item, sideEffects, change: { ...change, reason, ...lacksConsent } };
  });
}
