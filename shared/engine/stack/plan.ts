// What applying or destroying a stack would do: the survey of its declarations, and what is no longer declared.
import type { Plan } from "../../api/views.ts";
import { selectKeys } from "../../core/glob.ts";
import { digest } from "../../core/ids.ts";

import { iso, RETENTION } from "../../core/time.ts";
import { closure, namesOf } from "../../planning/levels.ts";
import { append } from "../../planning/values.ts";
import type { Catalogue, Observation } from "../../services/contract.ts";
import type { Declaration, Scope, Stack } from "../../stack/model.ts";
import { describeFailure } from "../endpoint/on-error.ts";
import { addressOf, type Book } from "./book.ts";
import { changesToFile } from "./file-records.ts";
import type { Entry, StackOrder } from "./model.ts";
import type { KeyedReading, Reads } from "./reads.ts";
import { immovableObstruction } from "./rebuild.ts";
import { changeAt, refusal, removalName, removalOf, type Consent } from "./rules.ts";
import { Survey, type Brief, type Step } from "./survey.ts";
import { showOutputs, summarize } from "./views.ts";

const DEPENDENTS_NAMED = 10;

export interface Planned {
  steps: Step[];
  skipped: string[];
  scope: Scope;
}

export function consentOf({ options }: StackOrder): Consent {
  return { allowDataLoss: options.destroy ? ["*"] : options.allow_data_loss };
}

/** The targets and all that they need: by expression, by name, or to take over the resource that one leaves behind. */
export function targeted(
  { book, catalogue }: { book: Book; catalogue: Catalogue },
  survey: Survey,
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

function readingOf(catalogue: Catalogue, entry: Entry): KeyedReading | undefined {
  const { applied, declaration } = entry;
  const type = applied && catalogue.find(applied.spec.address.type);
  if (!type?.canDelete || applied === undefined || applied.spec.onDelete === "release") return undefined;
  const { spec, remoteId } = applied;
  return { key: declaration.key, type, spec, remoteId, readOnly: spec.onDelete !== "purge" };
}

function removalStep(catalogue: Catalogue, reads: Reads, entry: Entry, consent: Consent): Step {
  const { key, group } = entry.declaration;
  const { action, reason, dataLoss } = removalOf(catalogue, entry, consent);
  const change = changeAt(key, addressOf(entry), { action, reason, diff: [], data_loss: dataLoss });
  const step = { declaration: { key, group }, removes: entry, change };
  const reading = action === "delete" || dataLoss ? readingOf(catalogue, entry) : undefined;
  if (reading === undefined) return step;
  const live = reads.result(reading);
  if (live.state !== "failed") return { ...step, seen: live };
  if (action === "conflict") return step;
  return {
    ...step,
    change: { ...change, action: "unknown", reason: describeFailure(live.error, reading.type, [reading.spec]).message },
  };
}

/** So that a saved plan goes stale if someone changes a resource that a replacement would remove. */
async function readLeftBehind(catalogue: Catalogue, reads: Reads, steps: Step[]): Promise<Step[]> {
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
function withDependents(book: Book, catalogue: Catalogue, steps: Step[]): Step[] {
  if (!steps.some(({ change, removes }) => change.data_loss && !removes)) return steps;
  const dependentsOf = book.dependents();
  return steps.map((step) => {
    const entry = step.change.data_loss && !step.removes ? book.at(step.spec?.address.identity) : undefined;
    const keys = [...new Set(entry ? dependentsOf(entry).map(({ declaration }) => declaration.key) : [])];
    if (entry === undefined || keys.length === 0) return step;
    const immovable = immovableObstruction({ book, catalogue }, entry);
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
  book: Book,
  catalogue: Catalogue,
  reads: Reads,
  order: StackOrder,
  busy?: Brief["busy"],
): Promise<Planned> {
  const { options, hideSecrets } = order;
  const declarations = order.stack?.declarations ?? [];
  const target = options.target?.length ? options.target : undefined;
  const entries = book.entries();
  const isTarget = selectKeys("target", target, [...declarations, ...entries.map(({ declaration }) => declaration)]);
  selectKeys("replace", options.replace, declarations);

  const consent = consentOf(order);
  const survey = new Survey(book, catalogue, reads, declarations, {
    ...consent,
    replace: options.replace,
    hideSecrets,
    busy,
  });
  const chosen = target && targeted({ book, catalogue }, survey, declarations, isTarget);
  const declared = new Set(declarations.map(({ key }) => key));
  // A declared key that moves to another identity takes its old resource with it, once the new one is in place.
  const undeclared = entries.filter((entry) => {
    const ours = options.destroy === true || entry.origin === "file" || entry.retired === true;
    return ours && (entry.retired === true || !entry.applied || !declared.has(entry.declaration.key));
  });
  const aimedAt = target && undeclared.filter(({ declaration }) => isTarget(declaration));
  const doomed = aimedAt && options.destroy ? [...closure(aimedAt, book.dependents())] : (aimedAt ?? undeclared);
  const unclaimed = (entry: Entry): boolean => !survey.claims.has(addressOf(entry).identity);

  const alongside = doomed.filter(unclaimed).flatMap((entry) => readingOf(catalogue, entry) ?? []);
  const steps = await readLeftBehind(
    catalogue,
    reads,
    await survey.run((declaration) => chosen?.has(declaration) ?? true, alongside),
  );
  const removals = doomed.filter(unclaimed).map((entry) => removalStep(catalogue, reads, entry, consent));
  const going = new Set(doomed);
  const skipped = [
    ...(chosen ? declarations.filter((declaration) => !chosen.has(declaration) && !declaration.lookup) : []),
    ...undeclared.filter((entry) => !going.has(entry) && unclaimed(entry)).map(({ declaration }) => declaration),
  ];
  return {
    steps: withDependents(book, catalogue, [...steps, ...removals]),
    skipped: skipped.map(({ key }) => key),
    scope: survey,
  };
}

export function stepName({ declaration, removes }: Step): string {
  return removes ? removalName(removes) : declaration.key;
}

function versionOf(seen: Observation | undefined): string | undefined {
  return seen?.state === "present" ? (seen.version ?? "present") : seen?.state;
}

/** What the plan saw, for each step that changes or looks up something. A step without one is left alone. */
export function fingerprintsOf(book: Book, stack: Stack | undefined, steps: Step[]): Record<string, string> {
  const touched = steps.filter(({ change, declaration }) => change.action !== "none" || declaration.lookup);
  const ofSteps = touched.map((step): [string, string] => {
    const { change, seen, spec, output, removes, leaves, declaration } = step;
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

export function showPlan(id: string, stack: string, order: StackOrder, { steps, skipped, scope }: Planned): Plan {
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
    created_at: iso(now),
    expires_at: iso(now + RETENTION.plan),
  };
}
