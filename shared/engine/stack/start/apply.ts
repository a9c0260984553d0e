// Turns the plan of an apply or destroy into the run's nodes.
import { sameJson, type Json } from "../../../core/json.ts";
import type { Failure } from "../../../model/run.ts";
import type { Spec } from "../../../model/stack.ts";
import { addressOf, storedDeclaration, withHistory, type Inventory } from "../inventory.ts";
import { fingerprintsOf, stepName, type Planned } from "../planner/plan.ts";
import type { PlanItem } from "../planner/planner.ts";
import { pendingView, type RunContext } from "../run-context.ts";
import type { ApplyInstruction, WorkItem } from "../state.ts";
import { changesToFile, rememberLookup, undeclaredIn } from "./file-records.ts";
import { notePrecedence } from "./precedence.ts";

const STALE_NAMED = 5;

export function referencesOf({ catalogue }: RunContext, spec: Spec | undefined): string[] | undefined {
  const references = spec && catalogue.find(spec.address.type)?.references(spec.address, spec.body);
  return references?.length ? references : undefined;
}

export function nodeFor(desk: RunContext, step: PlanItem): WorkItem {
  const { declaration, spec, seen, removes, change } = step;
  const identity = removes ? addressOf(removes).identity : spec?.address.identity;
  return {
    goal: removes ? "remove" : declaration.lookup ? "lookup" : "converge",
    view: pendingView(change),
    declaration,
    identity,
    references: referencesOf(desk, spec),
    written: step.written,
    doubt: step.doubt,
    seen,
    edits: desk.book.at(identity)?.edits,
  };
}

/** Records a resource that needs no request. */
function settle(desk: RunContext, { declaration, applied, change }: PlanItem): void {
  const entry = desk.book.at(applied?.spec.address.identity);
  if (entry === undefined || applied === undefined) return;
  const references = referencesOf(desk, applied.spec);
  const cleared = {
    ...entry,
    applied,
    references,
    error: undefined,
    drift: undefined,
    repairs: undefined,
    restored: undefined,
  };
  if (change.action === "record") {
    const { generation } = desk.run;
    const restated = {
      ...cleared,
      ...storedDeclaration(declaration),
      origin: "file" as const,
      generation,
      retired: undefined,
    };
    desk.book.put(withHistory({ ...restated, edits: entry.edits + 1 }, desk.run, "record", []));
  } else if (
    entry.error ??
    entry.drift ??
    !sameJson([entry.applied?.output, entry.references] as Json, [applied.output, references] as Json)
  ) {
    desk.book.put(cleared);
  }
}

function staleness(book: Inventory, saved: Record<string, string>, steps: PlanItem[]): Failure | undefined {
  const now = fingerprintsOf(book, undefined, steps);
  const byName = new Map(steps.map((step) => [stepName(step), step.change]));
  const stale = Object.keys(saved).filter((name) => !["unknown", "changed", now[name]].includes(saved[name]));
  if (stale.length === 0) return undefined;
  const unread = stale.map((name) => byName.get(name)).find((change) => change?.action === "unknown");
  const keys = stale.slice(0, STALE_NAMED).map((name) => byName.get(name)?.key ?? name.replace(/^remove /, ""));
  const more = stale.length > STALE_NAMED ? ` and ${String(stale.length - STALE_NAMED)} more` : "";
  const message = unread
    ? `The plan could not be checked, because ${unread.key} could not be read: ${unread.reason}`
    : `The plan is stale: ${keys.join(", ")}${more} changed since it was made.`;
  return { message: `${message} Nothing was written.`, code: "StalePlan", next: "Plan again." };
}

/** `asPlanned` are the steps as a saved plan would see them now. */
export function startApply(desk: RunContext, order: ApplyInstruction, planned: Planned, asPlanned: PlanItem[]): void {
  const { book } = desk;
  const { fingerprints, options } = order;
  const { steps, skipped, replacing, consented, halted } = planned;
  const stale = fingerprints && staleness(book, fingerprints, asPlanned);
  if (stale !== undefined) {
    desk.end("failed", stale);
    return;
  }
  if (halted !== undefined) {
    for (const step of steps) {
      if (step.change.action === "conflict") desk.refuse(stepName(step), nodeFor(desk, step), step.change);
    }
    desk.end("failed", {
      message: `Nothing was written, because ${halted}.`,
      code: "Conflict",
      next: "Check that the file, its values and the stack's name are whole and right. If you mean it, consent with --allow-data-loss '*', or use destroy.",
    });
    return;
  }
  notePrecedence(desk, options, steps);
  for (const { name, make } of changesToFile(book, order.stack))
    if (fingerprints === undefined || name in fingerprints) make();
  if (!options.destroy && !book.meta.exists) book.note({ exists: true });

  let unchanged = 0;
  for (const step of steps) {
    const name = stepName(step);
    const { change, declaration, settled } = step;
    const saved = fingerprints && Object.hasOwn(fingerprints, name) ? fingerprints[name] : undefined;
    if (fingerprints !== undefined && saved === undefined) {
      // The saved plan showed nothing to do here, whatever has happened since.
      const idle = { ...change, action: "none" as const, diff: [] };
      if (step.removes) continue;
      if (settled) unchanged++;
      else desk.put(name, { goal: "pass", view: pendingView(idle), declaration });
    } else if (saved === "unknown") {
      desk.refuse(name, nodeFor(desk, step), {
        action: "unknown",
        reason: "The plan could not read it; plan again",
        diff: [],
      });
    } else if (change.action === "conflict") {
      desk.refuse(name, nodeFor(desk, step), change);
    } else if (!settled) {
      desk.put(name, nodeFor(desk, step));
    } else if (declaration.lookup) {
      rememberLookup(book, step);
    } else {
      settle(desk, step);
      if (change.action === "none") unchanged++;
      else desk.close(name, nodeFor(desk, step), "succeeded");
    }
  }
  desk.markStarted({
    consented,
    replacing,
    pinned: fingerprints !== undefined,
    undeclared: options.target?.length ? [] : undeclaredIn(book, order.stack),
    unchanged,
    skipped,
  });
}
