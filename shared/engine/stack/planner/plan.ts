// What applying or destroying a stack would do: the planner of its declarations, and what is no longer declared.
import { append, closure } from "../../../core/collections.ts";
import { isSelected, selectionOf, selectKeys, type KeySelection } from "../../../core/glob.ts";
import { digest } from "../../../core/ids.ts";
import { iso, RETENTION } from "../../../core/time.ts";
import type { Catalogue, Observation } from "../../../model/driver.ts";
import type { Plan } from "../../../model/plan.ts";
import type { Declaration, Scope, Stack } from "../../../model/stack.ts";
import { namesOf } from "../../../planning/decide/levels.ts";
import type { ApplyInstruction } from "../active-run.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import { showOutputs } from "../report/outputs.ts";
import { summarize } from "../report/runs.ts";
import { immovableObstruction } from "../run/rebuild.ts";
import { sensitiveValuesIn } from "../secrets.ts";
import { changesToFile } from "../start/file-records.ts";
import type { Entry } from "../state.ts";
import type { LiveReads } from "./live-reads.ts";
import type { PlanItem } from "./plan-item.ts";
import { planRemovals, readingOf, type ProtectionOf } from "./plan-removals.ts";
import { Planner, type PlannerOptions } from "./planner.ts";
import { protectionOfSpec, referencesOf, refusal, removalName } from "./rules.ts";

const DEPENDENTS_NAMED = 10;

export interface Planned {
  items: PlanItem[];
  skipped: string[];
  scope: Scope;
  replacing: KeySelection;
  consented: KeySelection;
  /** Why none of it may be applied: it deletes so much that the file itself is in doubt. */
  halted?: string;
}

/** The targets and all that they need: by expression, by name, or to take over the resource that one leaves behind. */
export function targeted(
  { inventory, catalogue }: { inventory: Inventory; catalogue: Catalogue },
  planner: Planner,
  all: Declaration[],
  isTarget: (declaration: Declaration) => boolean,
): Set<Declaration> {
  const byName = new Map<string, Declaration[]>();
  for (const declaration of all) for (const name of namesOf(declaration)) append(byName, name, declaration);
  return closure(all.filter(isTarget), (declaration) => {
    const spec = planner.earlySpec(declaration);
    const named = referencesOf(catalogue, spec) ?? [];
    const held = inventory.allUnder(declaration.key).map((entry) => addressOf(entry).identity);
    const claimants = [...named, ...held].flatMap((identity) => planner.claims.get(identity) ?? []);
    return [...(declaration.dependsOn ?? []), ...claimants].flatMap((name) => byName.get(name) ?? []);
  });
}

/** So that a saved plan goes stale if someone changes a resource that a replacement would remove. */
async function readLeftBehind(catalogue: Catalogue, reads: LiveReads, items: PlanItem[]): Promise<PlanItem[]> {
  const readings = items.map(({ leaves }) => leaves && readingOf(catalogue, leaves.entry));
  await reads.fetch(
    readings.filter((reading) => reading !== undefined),
    new Set(),
  );
  return items.map((item, i) => {
    const seen = readings[i] && reads.result(readings[i]);
    return item.leaves && seen && seen.state !== "failed" ? { ...item, leaves: { ...item.leaves, seen } } : item;
  });
}

/** A rebuild is shown with what else it touches. */
function withDependents(
  inventory: Inventory,
  catalogue: Catalogue,
  items: PlanItem[],
  protectionOf: ProtectionOf,
): PlanItem[] {
  if (!items.some(({ change, removes }) => change.data_loss && !removes)) return items;
  const dependentsOf = inventory.dependents();
  return items.map((item) => {
    const entry = item.change.data_loss && !item.removes ? inventory.at(item.spec?.address.identity) : undefined;
    const keys = [...new Set(entry ? dependentsOf(entry).map(({ declaration }) => declaration.key) : [])];
    if (entry === undefined || keys.length === 0) return item;
    const immovable = immovableObstruction({ inventory, catalogue }, entry, protectionOf);
    if (immovable)
      return {
        ...item,
        change: { ...item.change, ...refusal(immovable), diff: item.change.diff, data_loss: undefined },
      };
    const named = keys.slice(0, DEPENDENTS_NAMED).join(", ") + (keys.length > DEPENDENTS_NAMED ? " and others" : "");
    return { ...item, change: { ...item.change, reason: `${item.change.reason}; used by ${named}` } };
  });
}

export async function planStack(
  inventory: Inventory,
  catalogue: Catalogue,
  reads: LiveReads,
  instruction: ApplyInstruction,
  busy?: PlannerOptions["busy"],
): Promise<Planned> {
  const { options, hideSecrets, withhold } = instruction;
  const declarations = instruction.stack?.declarations ?? [];
  const entries = inventory.entries();
  const declared = new Set(declarations.map(({ key }) => key));
  const known = [...declarations, ...entries.map(({ declaration }) => declaration)];
  const target = options.target?.length ? selectKeys("target", options.target, known) : undefined;
  const isTarget = (declaration: Declaration): boolean => isSelected(target, declaration);
  const replacing = selectKeys("replace", options.replace, declarations);
  const consented = selectionOf(
    options.allow_data_loss,
    (key) => declared.has(key) || inventory.allUnder(key).length > 0,
  );

  const consent = { consented, destroying: options.destroy };
  const planner = new Planner(inventory, catalogue, reads, declarations, {
    ...consent,
    replacing,
    hideSecrets,
    withhold,
    sensitiveValues: sensitiveValuesIn(instruction.stack?.context),
    busy,
  });
  const chosen = target && targeted({ inventory, catalogue }, planner, declarations, isTarget);
  // A declared key that moves to another identity takes its old resource with it, once the new one is in place.
  const undeclared = entries.filter((entry) => {
    const ours = options.destroy === true || entry.origin === "file" || entry.retired === true;
    return ours && (entry.retired === true || !entry.applied || !declared.has(entry.declaration.key));
  });
  const aimedAt = target && undeclared.filter(({ declaration }) => isTarget(declaration));
  const doomed = aimedAt && options.destroy ? [...closure(aimedAt, inventory.dependents())] : (aimedAt ?? undeclared);
  const unclaimed = (entry: Entry): boolean => !planner.claims.has(addressOf(entry).identity);

  const protectionOf = writtenProtections(instruction, planner);
  const alongside = doomed.filter(unclaimed).flatMap((entry) => readingOf(catalogue, entry) ?? []);
  const compared = await planner.run((declaration) => chosen?.has(declaration) ?? true, alongside);
  const declaredItems = withDependents(
    inventory,
    catalogue,
    await readLeftBehind(catalogue, reads, compared),
    protectionOf,
  );
  const { items, halted } = planRemovals(
    { inventory, catalogue, reads, consent, protectionOf, vacant: instruction.stack?.vacant ?? [] },
    declaredItems,
    doomed.filter(unclaimed),
  );
  const going = new Set(doomed);
  const skipped = [
    ...(chosen ? declarations.filter((declaration) => !chosen.has(declaration) && !declaration.lookup) : []),
    ...undeclared.filter((entry) => !going.has(entry) && unclaimed(entry)).map(({ declaration }) => declaration),
  ];
  return { items, halted, skipped: skipped.map(({ key }) => key), scope: planner, replacing, consented };
}

/** What the file in hand says about deleting an entry, if it mentions it at all. */
function writtenProtections(instruction: ApplyInstruction, planner: Planner): ProtectionOf {
  const listed = new Map(instruction.stack?.protections ?? instruction.protections);
  let byKey: Map<string, Declaration> | undefined;
  return (entry) => {
    const { key, group = key } = entry.declaration;
    const { identity } = addressOf(entry);
    byKey ??= new Map(instruction.stack?.declarations.map((declaration) => [declaration.key, declaration]));
    const declaration = byKey.get(planner.claims.get(identity) ?? key);
    const spec = declaration && planner.earlySpec(declaration);
    return listed.get(identity) ?? (spec && protectionOfSpec(spec)) ?? listed.get(key) ?? listed.get(group);
  };
}

export function itemName({ declaration, removes }: PlanItem): string {
  return removes ? removalName(removes) : declaration.key;
}

function versionOf(seen: Observation | undefined): string | undefined {
  return seen?.state === "present" ? (seen.version ?? "present") : seen?.state;
}

/** What the plan saw, for each item that changes or looks up something. A item without one is left alone. */
export function fingerprintsOf(
  inventory: Inventory,
  stack: Stack | undefined,
  items: PlanItem[],
): Record<string, string> {
  const touched = items.filter(({ change, declaration }) => change.action !== "none" || declaration.lookup);
  const ofItems = touched.map((item): [string, string] => {
    const { seen, spec, output, removes, leaves, declaration } = item;
    const change = item.withheld ?? item.change;
    if (change.action === "unknown") return [itemName(item), "unknown"];
    // Consent may be given when the plan is applied.
    const action = change.data_loss ?? change.action;
    const entry = declaration.lookup ? undefined : (removes ?? inventory.at(spec?.address.identity));
    const facts = [action, change.diff, versionOf(seen), spec?.address.identity, spec?.body, output, entry?.edits];
    return [itemName(item), digest(JSON.stringify([...facts, leaves?.entry.edits, versionOf(leaves?.seen)]))];
  });
  // These only say that the plan changes them, so that an older plan does not undo what a newer apply has put there.
  const ofFile = changesToFile(inventory, stack).map(({ name }): [string, string] => [name, "changed"]);
  return Object.fromEntries([...ofItems, ...ofFile]);
}

export function showPlan(
  id: string,
  stack: string,
  instruction: ApplyInstruction,
  { items, skipped, scope }: Planned,
  now: number,
): Plan {
  const shown = items.filter(({ declaration, change }) => !declaration.lookup || change.action !== "none");
  const changes = shown.map(({ change }) => change);
  return {
    id,
    stack,
    summary: summarize(changes),
    changes,
    outputs: showOutputs(instruction.stack?.outputs ?? {}, scope).outputs,
    skipped,
    destroy: instruction.options.destroy === true,
    missing_values: instruction.awaiting?.names,
    created_at: iso(now),
    expires_at: iso(now + RETENTION.plan),
  };
}
