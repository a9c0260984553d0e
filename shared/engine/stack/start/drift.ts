// A drift check: compares what was last applied with the services, records what differs, and makes work items to repair it.
import { isSelected, selectKeys } from "../../../core/glob.ts";
import { sameJson, type Json } from "../../../core/json.ts";
import { DAY, HOUR, iso } from "../../../core/time.ts";
import type { Declaration } from "../../../model/stack.ts";
import { namesOf } from "../../../planning/decide/levels.ts";
import type { DriftInstruction } from "../active-run.ts";
import { addressOf, declarationOf } from "../inventory.ts";
import type { LiveReads } from "../planner/live-reads.ts";
import type { PlanItem } from "../planner/plan-item.ts";
import { targeted } from "../planner/plan.ts";
import { Planner } from "../planner/planner.ts";
import { referencesOf } from "../planner/rules.ts";
import type { RunContext } from "../run-context.ts";
import type { Workload } from "../run/workload.ts";
import { LOOKUPS, type Drift, type Entry } from "../state.ts";
import type { Converge } from "../work-item.ts";
import { workItemFor } from "./apply.ts";
import { rememberLookup } from "./file-records.ts";

/** After this many repairs that were each undone by the next sweep, the sweep leaves it for a while. */
const REPAIRS_BEFORE_BACKING_OFF = 3;

export interface Checked {
  items: PlanItem[];
  /** What was asked for, as against what was only read because those depend on it. */
  isTarget: (declaration: Declaration) => boolean;
  skipped: string[];
}

export async function checkDrift(
  context: RunContext,
  reads: LiveReads,
  instruction: DriftInstruction,
  workload: Workload,
): Promise<Checked> {
  const { inventory, catalogue } = context;
  const managed = inventory.entries().filter((entry) => entry.applied !== undefined && !entry.retired);
  const lookups = [...inventory.state.all(LOOKUPS).values()].map(({ declaration }) => declaration);
  const target = selectKeys("target", instruction.target, [
    ...managed.map(({ declaration }) => declaration),
    ...lookups,
  ]);
  // What is being changed is left out, and so is what uses it, since it is about to see new values.
  const isBusy = (entry: Entry): boolean =>
    [entry.declaration.key, addressOf(entry).identity, ...(entry.declaration.dependsOn ?? [])].some((name) =>
      workload.has(name),
    );
  const declarations = [...lookups, ...managed.filter((entry) => !isBusy(entry)).map(declarationOf)];
  const planner = new Planner(inventory, catalogue, reads, declarations, { checking: true, repairing: true });
  const keys =
    instruction.identities &&
    new Set(instruction.identities.map((identity) => inventory.at(identity)?.declaration.key));
  const isTarget = (declaration: Declaration): boolean =>
    keys?.has(declaration.key) ?? (!instruction.target?.length || isSelected(target, declaration));
  const chosen = keys || instruction.target?.length ? targeted(context, planner, declarations, isTarget) : undefined;
  const items = await planner.run((declaration) => chosen?.has(declaration) ?? true);
  return { items, isTarget, skipped: managed.filter(isBusy).map(({ declaration }) => declaration.key) };
}

function driftIn({ change, seen }: PlanItem): Drift | undefined {
  const { action, reason, diff } = change;
  if (action === "none" || action === "record") return undefined;
  if (action === "unknown") return { status: "unknown", reason, diff };
  const told =
    action === "update"
      ? `Differs from its declaration; a repair ${reason.replace(/^./, (c) => c.toLowerCase())}`
      : reason;
  return { status: "drifted", reason: told, diff, live: seen && (seen.state === "present" ? seen.body : null) };
}

/** Why drift that could be repaired is only reported, if it is. */
function reasonToLeave(entry: Entry, instruction: DriftInstruction, now: number): string | undefined {
  if (!(instruction.repair ?? entry.applied?.spec.repair)) return "";
  if (entry.restored && (instruction.repair === undefined || instruction.identities)) {
    return "; its record came from a backup and may be the older of the two, so only a repair by hand changes it";
  }
  if (entry.error !== undefined && (instruction.repair === undefined || instruction.identities)) {
    return "; not repaired, since a newer declaration of it failed to apply";
  }
  const { count = 0, at = 0 } = entry.repairs ?? {};
  const until = at + Math.min(HOUR * 2 ** (count - REPAIRS_BEFORE_BACKING_OFF), DAY);
  if (!instruction.scheduled || count < REPAIRS_BEFORE_BACKING_OFF || now >= until) return undefined;
  return `; someone keeps changing it back, so it is left alone until ${iso(until)}`;
}

export function startDrift(
  context: RunContext,
  instruction: DriftInstruction,
  { items, isTarget, skipped }: Checked,
): void {
  const { inventory } = context;
  const now = context.clock.now();
  const repaired = new Set<string>();
  let unchanged = 0;
  let news = false;
  for (const item of items) {
    const { declaration, change } = item;
    const { key } = declaration;
    const entry = declaration.lookup ? undefined : inventory.under(key);
    if (entry?.applied === undefined) {
      rememberLookup(inventory, item);
      if (change.action !== "none") context.refuse(key, workItemFor(context, item), change);
      continue;
    }
    const found = driftIn(item);
    const left =
      found?.status === "drifted" ? (isTarget(declaration) ? reasonToLeave(entry, instruction, now) : "") : undefined;
    const drift = found && { ...found, reason: found.reason + (left ?? "") };
    const sameIdentity = item.spec?.address.identity === addressOf(entry).identity;
    const output = (sameIdentity ? item.applied?.output : undefined) ?? entry.applied.output;
    const fresh =
      drift !== undefined &&
      !sameJson([drift.status, drift.diff] as Json, [entry.drift?.status, entry.drift?.diff] as Json);
    const repairs = drift === undefined ? undefined : entry.repairs;
    const restored = drift === undefined ? undefined : entry.restored;
    const references = referencesOf(context.catalogue, entry.applied.spec);
    const [was, is] = [
      [entry.drift, entry.applied.output, entry.repairs, entry.references],
      [drift, output, repairs, references],
    ] as unknown as Json[];
    if (!sameJson(was, is)) {
      const noted = { ...entry, drift, repairs, restored, references, applied: { ...entry.applied, output } };
      inventory.put(fresh && drift.status === "drifted" ? context.withHistory(noted, "drift", drift.diff) : noted);
    }
    news ||= fresh;

    // A repair gives new outputs, so what uses them is looked at again after it.
    const follows = declaration.dependsOn?.some((name) => repaired.has(name)) === true;
    const repair = drift ? left === undefined : follows && reasonToLeave(entry, instruction, now) === undefined;
    if (!drift && !repair) unchanged++;
    else if (drift?.status === "unknown" || (repair && change.action === "conflict"))
      context.refuse(key, workItemFor(context, item), change);
    else if (!repair) context.leaveAlone(key, workItemFor(context, item), drift?.reason ?? change.reason);
    else {
      const repairItem = workItemFor(context, item);
      context.put(key, { ...repairItem, work: { ...(repairItem.work as Converge), edits: entry.edits } });
      for (const name of namesOf(declaration)) repaired.add(name);
    }
  }
  if (!instruction.target?.length && !instruction.identities) inventory.note({ lastSweep: now });
  context.start({}, { unchanged, skipped, news: news || repaired.size > 0 });
}
