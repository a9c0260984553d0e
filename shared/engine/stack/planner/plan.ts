// What applying or destroying a stack would do: the survey of its declarations, and what is no longer declared.
import { append, closure } from "../../../core/collections.ts";
import { isSelected, selectionOf, selectKeys, type KeySelection } from "../../../core/glob.ts";
import { digest } from "../../../core/ids.ts";
import { iso, RETENTION } from "../../../core/time.ts";
import type { Catalogue, Observation } from "../../../model/driver.ts";
import type { Plan } from "../../../model/plan.ts";
import type { Declaration, Scope, Stack } from "../../../model/stack.ts";
import { namesOf } from "../../../planning/decide/levels.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import { immovableObstruction } from "../run/rebuild.ts";
import { sensitiveValuesIn } from "../secrets.ts";
import { changesToFile } from "../start/file-records.ts";
import type { ApplyInstruction, Entry } from "../state.ts";
import { showOutputs, summarize } from "../views.ts";
import type { LiveReads } from "./live-reads.ts";
import { planRemovals, readingOf, type ProtectionOf } from "./plan-removals.ts";
import { Planner, type PlanItem, type PlannerOptions } from "./planner.ts";
import { protectionOfSpec, refusal, removalName } from "./rules.ts";

const DEPENDENTS_NAMED = 10;

export interface Planned {
  steps: PlanItem[];
  skipped: string[];
  scope: Scope;
  replacing: KeySelection;
  consented: KeySelection;
  /** Why none of it may be applied: it deletes so much that the file itself is in doubt. */
  halted?: string;
}

/** The targets and all that they need: by expression, by name, or to take over the resource that one leaves behind. */
export function targeted(
  { book, catalogue }: { book: Inventory; catalogue: Catalogue },
  survey: Planner,
  all: Declaration[],
  isTarget: (declaration: Declaration) => boolean,
): Set<Declaration> {
  const byName = new Map<string, Declaration[]>();
  for (const declaration of all) for (const name of namesOf(declaration)) append(byName, name, declaration);
  return closure(all.filter(isTarget), (declaration) => {
    const spec = survey.earlySpec(declaration);
    const named = spec ? (catalogue.find(spec.address.type)?.references(spec.address, spec.body) ?? []) : [];
    const held = book.allUnder(declaration.key).map((entry) => addressOf(entry).identity);
    const claimants = [...named, ...held].flatMap((identity) => survey.claims.get(identity) ?? []);
    return [...(declaration.dependsOn ?? []), ...claimants].flatMap((name) => byName.get(name) ?? []);
  });
}

/** So that a saved plan goes stale if someone changes a resource that a replacement would remove. */
async function readLeftBehind(catalogue: Catalogue, reads: LiveReads, steps: PlanItem[]): Promise<PlanItem[]> {
  const readings = steps.map(({ leaves }) => leaves && readingOf(catalogue, leaves.entry));
  await reads.fetch(
    readings.filter((reading) => reading !== undefined),
    new Set(),
  );
  return steps.map((step, i) => {
    const seen = readings[i] && reads.result(readings[i]);
    return step.leaves && seen && seen.state !== "failed" ? { ...step, leaves: { ...step.leaves, seen } } : step;
  });
}

/** A rebuild is shown with what else it touches. */
function withDependents(
  book: Inventory,
  catalogue: Catalogue,
  steps: PlanItem[],
  protectionOf: ProtectionOf,
): PlanItem[] {
  if (!steps.some(({ change, removes }) => change.data_loss && !removes)) return steps;
  const dependentsOf = book.dependents();
  return steps.map((step) => {
    const entry = step.change.data_loss && !step.removes ? book.at(step.spec?.address.identity) : undefined;
    const keys = [...new Set(entry ? dependentsOf(entry).map(({ declaration }) => declaration.key) : [])];
    if (entry === undefined || keys.length === 0) return step;
    const immovable = immovableObstruction({ book, catalogue }, entry, protectionOf);
    if (immovable)
      return {
        ...step,
        change: { ...step.change, ...refusal(immovable), diff: step.change.diff, data_loss: undefined },
      };
    const named = keys.slice(0, DEPENDENTS_NAMED).join(", ") + (keys.length > DEPENDENTS_NAMED ? " and others" : "");
    return { ...step, change: { ...step.change, reason: `${step.change.reason}; used by ${named}` } };
  });
}

export async function planStack(
  book: Inventory,
  catalogue: Catalogue,
  reads: LiveReads,
  order: ApplyInstruction,
  busy?: PlannerOptions["busy"],
): Promise<Planned> {
  const { options, hideSecrets, withhold } = order;
  const declarations = order.stack?.declarations ?? [];
  const entries = book.entries();
  const declared = new Set(declarations.map(({ key }) => key));
  const known = [...declarations, ...entries.map(({ declaration }) => declaration)];
  const target = options.target?.length ? selectKeys("target", options.target, known) : undefined;
  const isTarget = (declaration: Declaration): boolean => isSelected(target, declaration);
  const replacing = selectKeys("replace", options.replace, declarations);
  const consented = selectionOf(options.allow_data_loss, (key) => declared.has(key) || book.allUnder(key).length > 0);

  const consent = { consented, destroying: options.destroy };
  const survey = new Planner(book, catalogue, reads, declarations, {
    ...consent,
    replacing,
    hideSecrets,
    withhold,
    sensitiveValues: sensitiveValuesIn(order.stack?.context),
    busy,
  });
  const chosen = target && targeted({ book, catalogue }, survey, declarations, isTarget);
  // A declared key that moves to another identity takes its old resource with it, once the new one is in place.
  const undeclared = entries.filter((entry) => {
    const ours = options.destroy === true || entry.origin === "file" || entry.retired === true;
    return ours && (entry.retired === true || !entry.applied || !declared.has(entry.declaration.key));
  });
  const aimedAt = target && undeclared.filter(({ declaration }) => isTarget(declaration));
  const doomed = aimedAt && options.destroy ? [...closure(aimedAt, book.dependents())] : (aimedAt ?? undeclared);
  const unclaimed = (entry: Entry): boolean => !survey.claims.has(addressOf(entry).identity);

  const protectionOf = writtenProtections(order, survey);
  const alongside = doomed.filter(unclaimed).flatMap((entry) => readingOf(catalogue, entry) ?? []);
  const surveyed = await survey.run((declaration) => chosen?.has(declaration) ?? true, alongside);
  const declaredSteps = withDependents(book, catalogue, await readLeftBehind(catalogue, reads, surveyed), protectionOf);
  const { steps, halted } = planRemovals(
    { book, catalogue, reads, consent, protectionOf, vacant: order.stack?.vacant ?? [] },
    declaredSteps,
    doomed.filter(unclaimed),
  );
  const going = new Set(doomed);
  const skipped = [
    ...(chosen ? declarations.filter((declaration) => !chosen.has(declaration) && !declaration.lookup) : []),
    ...undeclared.filter((entry) => !going.has(entry) && unclaimed(entry)).map(({ declaration }) => declaration),
  ];
  return { steps, halted, skipped: skipped.map(({ key }) => key), scope: survey, replacing, consented };
}

/** What the file in hand says about deleting an entry, if it mentions it at all. */
function writtenProtections(order: ApplyInstruction, survey: Planner): ProtectionOf {
  const listed = new Map(order.stack?.protections ?? order.protections);
  let byKey: Map<string, Declaration> | undefined;
  return (entry) => {
    const { key, group = key } = entry.declaration;
    const { identity } = addressOf(entry);
    byKey ??= new Map(order.stack?.declarations.map((declaration) => [declaration.key, declaration]));
    const declaration = byKey.get(survey.claims.get(identity) ?? key);
    const spec = declaration && survey.earlySpec(declaration);
    return listed.get(identity) ?? (spec && protectionOfSpec(spec)) ?? listed.get(key) ?? listed.get(group);
  };
}

export function stepName({ declaration, removes }: PlanItem): string {
  return removes ? removalName(removes) : declaration.key;
}

function versionOf(seen: Observation | undefined): string | undefined {
  return seen?.state === "present" ? (seen.version ?? "present") : seen?.state;
}

/** What the plan saw, for each step that changes or looks up something. A step without one is left alone. */
export function fingerprintsOf(book: Inventory, stack: Stack | undefined, steps: PlanItem[]): Record<string, string> {
  const touched = steps.filter(({ change, declaration }) => change.action !== "none" || declaration.lookup);
  const ofSteps = touched.map((step): [string, string] => {
    const { seen, spec, output, removes, leaves, declaration } = step;
    const change = step.withheld ?? step.change;
    if (change.action === "unknown") return [stepName(step), "unknown"];
    // Consent may be given when the plan is applied.
    const action = change.data_loss ?? change.action;
    const entry = declaration.lookup ? undefined : (removes ?? book.at(spec?.address.identity));
    const facts = [action, change.diff, versionOf(seen), spec?.address.identity, spec?.body, output, entry?.edits];
    return [stepName(step), digest(JSON.stringify([...facts, leaves?.entry.edits, versionOf(leaves?.seen)]))];
  });
  // These only say that the plan changes them, so that an older plan does not undo what a newer apply has put there.
  const ofFile = changesToFile(book, stack).map(({ name }): [string, string] => [name, "changed"]);
  return Object.fromEntries([...ofSteps, ...ofFile]);
}

export function showPlan(id: string, stack: string, order: ApplyInstruction, { steps, skipped, scope }: Planned): Plan {
  const shown = steps.filter(({ declaration, change }) => !declaration.lookup || change.action !== "none");
  const changes = shown.map(({ change }) => change);
  const now = Date.now();
  return {
    id,
    stack,
    summary: summarize(changes),
    changes,
    outputs: showOutputs(order.stack?.outputs ?? {}, scope).outputs,
    skipped,
    destroy: order.options.destroy === true,
    missing_values: order.awaiting?.names,
    created_at: iso(now),
    expires_at: iso(now + RETENTION.plan),
  };
}
