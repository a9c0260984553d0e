// Takes an endpoint's report about a node into the stack's records.
import { backOff } from "../../../core/time.ts";
import { scrubOutput } from "../../../planning/secrets/scrubbed.ts";
import { checkConditions } from "../../../language/resolve/conditions.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import type { Report, Result } from "../../endpoint/task.ts";
import { addressOf, declarationOf, withHistory } from "../inventory.ts";
import { originOfItem } from "./launch.ts";
import { ENTRIES, LOOKUPS, type Entry, type WorkItem } from "../state.ts";

import { clearTheWay, immovableObstruction, refreshFeeders } from "./rebuild.ts";
import { changeAt, protectionOfSpec, refusal, removalName } from "../planner/rules.ts";
import { pendingView, type RunContext } from "../run-context.ts";
import { scrubReport } from "./scrub-report.ts";

export function takeReport(desk: RunContext, received: Report): void {
  const { node: name, timeline } = received;
  const running = desk.node(name);
  if (running?.at === undefined) return;
  const report = scrubReport(received, desk.scrubbers);
  if (report.kind === "progress") {
    desk.put(name, running, { status: "waiting", phase: report.phase, waiting: report.waiting, timeline });
    return;
  }
  const { result } = report;
  const keepsPlan = running.moves === true && !result.error;
  const verdict = running.goal === "converge" && !keepsPlan ? result.verdict : undefined;
  const node = { ...running, at: undefined, view: { ...running.view, ...verdict, timeline, notes: result.notes } };
  if (node.goal === "converge") takeConverged(desk, name, node, result);
  else if (node.goal === "lookup") takeLookup(desk, name, node, result);
  else {
    if (node.goal === "remove") takeRemoved(desk, node, result);
    if (node.entry !== undefined && result.error === undefined) desk.book.put(node.entry);
    finish(desk, name, node, result);
  }
}

function finish(desk: RunContext, name: string, node: WorkItem, { cancelled, error }: Result): void {
  if (cancelled) desk.skip(name, node, error?.message ?? "Cancelled.");
  else if (error) desk.fail(name, node, error);
  else desk.close(name, node, "succeeded");
}

/** A lookup with a postcondition waits for the resource to appear, and for the condition to hold. */
function takeLookup(desk: RunContext, name: string, node: WorkItem, result: Result): void {
  const { book, catalogue } = desk;
  const { declaration, deadline = 0, tries = 0 } = node;
  const resolution = resolve(declaration, book, catalogue);
  if (result.error || result.cancelled || resolution.kind !== "resolved") {
    finish(desk, name, node, result);
    return;
  }
  const { address } = resolution.spec;
  const output = result.output && scrubOutput(result.output, address, desk.scrubbers.all);
  const verdict = checkConditions(declaration, "postcondition", book, { address, output });
  if (output !== undefined && verdict.kind !== "fails") {
    book.state.set(LOOKUPS, declaration.key, { declaration, address, output });
    desk.close(name, node, "succeeded", { action: "none", reason: "Read" });
    return;
  }
  const message = verdict.kind === "fails" ? verdict.message : `${address.id} does not exist`;
  const now = Date.now();
  if (verdict.kind === "holds" || now >= deadline || desk.run.stopping) {
    const code = verdict.kind === "fails" ? "Postcondition" : "NotFound";
    desk.fail(name, node, { message, code }, { action: "unknown", reason: message });
    return;
  }
  const notBefore = Math.min(now + backOff(tries), deadline);
  desk.put(name, { ...node, notBefore, tries: tries + 1 }, { status: "waiting", waiting: { reason: message } });
}

function takeRemoved(desk: RunContext, node: WorkItem, { gone, error, cancelled }: Result): void {
  const { book, run } = desk;
  const entry = book.at(node.identity);
  if (entry === undefined) return;
  if (error && !cancelled) book.put(withHistory({ ...entry, error }, run, node.view.action, [], error.message));
  else if (gone && node.makesWayFor) book.put({ ...entry, edits: entry.edits + 1 });
  else if (gone) {
    book.state.delete(ENTRIES, addressOf(entry).identity);
    if (run.kind === "request" && !node.aside) removeLeftBehind(desk, entry);
  }
}

/** Whatever else the key stood for is retired, and removed unless another declaration has taken it up. */
function removeLeftBehind(desk: RunContext, current: Entry): void {
  const { key, group } = current.declaration;
  for (const entry of desk.book.allUnder(key)) {
    const address = addressOf(entry);
    if (address.identity === addressOf(current).identity) continue;
    desk.book.put({ ...entry, retired: true });
    if (desk.node(removalName(entry)) !== undefined) continue;
    const view = pendingView(
      changeAt(`${key} (replaced)`, address, { action: "delete", reason: "Replaced", diff: [] }),
    );
    desk.put(removalName(entry), {
      goal: "remove",
      view,
      declaration: { key, group },
      identity: address.identity,
      written: current.applied && protectionOfSpec(current.applied.spec),
      aside: true,
    });
  }
}

function takeConverged(desk: RunContext, name: string, node: WorkItem, result: Result): void {
  const { book, run, repairing } = desk;
  const { applied } = result;
  const before = book.at(node.identity) as Entry;
  if (result.obstructed) {
    const immovable = immovableObstruction(
      desk,
      before,
      ({ declaration }) => desk.node(declaration.key)?.declaration.spec,
    );
    if (immovable !== undefined) {
      desk.refuse(name, node, refusal(immovable));
      return;
    }
    const after = clearTheWay(desk, name, before);
    const declaration = node.fixed ? { ...node.declaration, spec: result.obstructed } : node.declaration;
    desk.put(name, { ...node, declaration, after, unobstructed: true }, { status: "pending", waiting: undefined });
    return;
  }
  let entry = before;
  let { error } = result;
  if (applied !== undefined) {
    const { declaration, fixed, references } = node;
    const generation = repairing || node.aside ? before.generation : run.generation;
    const repairs = repairing ? { count: (before.repairs?.count ?? 0) + 1, at: Date.now() } : undefined;
    const origin = originOfItem(desk, node);
    entry = {
      origin,
      declaration,
      fixed,
      applied,
      references,
      generation,
      edits: before.edits + 1,
      repairs,
      history: before.history,
    };
    const self = { address: applied.spec.address, output: applied.output };
    const postcondition = error ? undefined : checkConditions(declarationOf(entry), "postcondition", book, self);
    if (postcondition?.kind === "fails") error = { message: postcondition.message, code: "Postcondition" };
    // The key goes on standing for its old resource until the new one is in place.
    if (error && node.moves) entry.retired = true;
  }
  const nothingKept = entry.applied === undefined && (result.cancelled === true || node.view.action === "conflict");
  if (nothingKept) book.state.delete(ENTRIES, addressOf(entry).identity);
  else if (applied !== undefined || !result.cancelled) {
    const failed =
      repairing && error && entry.drift
        ? { drift: { ...entry.drift, reason: `Repair failed: ${error.message}` } }
        : { error };
    const noted = { ...entry, ...failed };
    const { action, diff } = node.view;
    book.put(action === "none" && !error ? noted : withHistory(noted, run, action, diff, error?.message));
  }
  finish(desk, name, node, { ...result, error });
  if (error !== undefined || applied === undefined) return;
  removeLeftBehind(desk, entry);
  if (result.rebuilt) refreshFeeders(desk, name, entry);
}
