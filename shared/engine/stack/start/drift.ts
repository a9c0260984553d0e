// A drift check: compares what was last applied with the services, records what differs, and makes nodes to repair it.
import { isSelected, selectKeys } from "../../../core/glob.ts";
import { sameJson, type Json } from "../../../core/json.ts";
import { DAY, HOUR, iso } from "../../../core/time.ts";
import { namesOf } from "../../../planning/decide/levels.ts";
import type { Declaration } from "../../../model/stack.ts";
import { addressOf, declarationOf, withHistory } from "../inventory.ts";
import { rememberLookup } from "./file-records.ts";
import { LOOKUPS, type Drift, type Entry, type Instruction } from "../state.ts";
import { targeted } from "../planner/plan.ts";
import type { LiveReads } from "../planner/live-reads.ts";
import type { RunContext } from "../run-context.ts";
import { nodeFor, referencesOf } from "./apply.ts";
import { Planner, type PlanItem } from "../planner/planner.ts";
import type { Workload } from "../run/workload.ts";

export type DriftOrder = Extract<Instruction, { kind: "drift" | "repair" }>;

/** After this many repairs that were each undone by the next sweep, the sweep leaves it for a while. */
const REPAIRS_BEFORE_BACKING_OFF = 3;

export interface Checked {
  steps: PlanItem[];
  /** What was asked for, as against what was only read because those depend on it. */
  isTarget: (declaration: Declaration) => boolean;
  skipped: string[];
}

export async function checkDrift(
  desk: RunContext,
  reads: LiveReads,
  order: DriftOrder,
  workload: Workload,
): Promise<Checked> {
  const { book, catalogue } = desk;
  const managed = book.entries().filter((entry) => entry.applied !== undefined && !entry.retired);
  const lookups = [...book.state.all(LOOKUPS).values()].map(({ declaration }) => declaration);
  const target = selectKeys("target", order.target, [...managed.map(({ declaration }) => declaration), ...lookups]);
  // What is being changed is left out, and so is what uses it, since it is about to see new values.
  const isBusy = (entry: Entry): boolean =>
    [entry.declaration.key, addressOf(entry).identity, ...(entry.declaration.dependsOn ?? [])].some((name) =>
      workload.has(name),
    );
  const declarations = [...lookups, ...managed.filter((entry) => !isBusy(entry)).map(declarationOf)];
  const survey = new Planner(book, catalogue, reads, declarations, { checking: true, repairing: true });
  const keys = order.identities && new Set(order.identities.map((identity) => book.at(identity)?.declaration.key));
  const isTarget = (declaration: Declaration): boolean =>
    keys?.has(declaration.key) ?? (!order.target?.length || isSelected(target, declaration));
  const chosen = keys || order.target?.length ? targeted(desk, survey, declarations, isTarget) : undefined;
  const steps = await survey.run((declaration) => chosen?.has(declaration) ?? true);
  return { steps, isTarget, skipped: managed.filter(isBusy).map(({ declaration }) => declaration.key) };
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
function reasonToLeave(entry: Entry, order: DriftOrder): string | undefined {
  if (!(order.repair ?? entry.applied?.spec.repair)) return "";
  if (entry.restored && (order.repair === undefined || order.identities)) {
    return "; its record came from a backup and may be the older of the two, so only a repair by hand changes it";
  }
  if (entry.error !== undefined && (order.repair === undefined || order.identities)) {
    return "; not repaired, since a newer declaration of it failed to apply";
  }
  const { count = 0, at = 0 } = entry.repairs ?? {};
  const until = at + Math.min(HOUR * 2 ** (count - REPAIRS_BEFORE_BACKING_OFF), DAY);
  if (!order.scheduled || count < REPAIRS_BEFORE_BACKING_OFF || Date.now() >= until) return undefined;
  return `; someone keeps changing it back, so it is left alone until ${iso(until)}`;
}

export function startDrift(desk: RunContext, order: DriftOrder, { steps, isTarget, skipped }: Checked): void {
  const { book } = desk;
  const repaired = new Set<string>();
  let unchanged = 0;
  let news = false;
  for (const step of steps) {
    const { declaration, change } = step;
    const { key } = declaration;
    const entry = declaration.lookup ? undefined : book.under(key);
    if (entry?.applied === undefined) {
      rememberLookup(book, step);
      if (change.action !== "none") desk.refuse(key, nodeFor(desk, step), change);
      continue;
    }
    const found = driftIn(step);
    const left = found?.status === "drifted" ? (isTarget(declaration) ? reasonToLeave(entry, order) : "") : undefined;
    const drift = found && { ...found, reason: found.reason + (left ?? "") };
    const sameIdentity = step.spec?.address.identity === addressOf(entry).identity;
    const output = (sameIdentity ? step.applied?.output : undefined) ?? entry.applied.output;
    const fresh =
      drift !== undefined &&
      !sameJson([drift.status, drift.diff] as Json, [entry.drift?.status, entry.drift?.diff] as Json);
    const repairs = drift === undefined ? undefined : entry.repairs;
    const restored = drift === undefined ? undefined : entry.restored;
    const references = referencesOf(desk, entry.applied.spec);
    const [was, is] = [
      [entry.drift, entry.applied.output, entry.repairs, entry.references],
      [drift, output, repairs, references],
    ] as unknown as Json[];
    if (!sameJson(was, is)) {
      const noted = { ...entry, drift, repairs, restored, references, applied: { ...entry.applied, output } };
      book.put(fresh && drift.status === "drifted" ? withHistory(noted, desk.run, "drift", drift.diff) : noted);
    }
    news ||= fresh;

    // A repair gives new outputs, so what uses them is looked at again after it.
    const follows = declaration.dependsOn?.some((name) => repaired.has(name)) === true;
    const repair = drift ? left === undefined : follows && reasonToLeave(entry, order) === undefined;
    if (!drift && !repair) unchanged++;
    else if (drift?.status === "unknown" || (repair && change.action === "conflict"))
      desk.refuse(key, nodeFor(desk, step), change);
    else if (!repair) desk.close(key, nodeFor(desk, step), "skipped", { reason: drift?.reason });
    else {
      desk.put(key, { ...nodeFor(desk, step), edits: entry.edits });
      for (const name of namesOf(declaration)) repaired.add(name);
    }
  }
  if (!order.target?.length && !order.identities) book.note({ lastSweep: Date.now() });
  desk.markStarted({ unchanged, skipped, news: news || repaired.size > 0 });
}
