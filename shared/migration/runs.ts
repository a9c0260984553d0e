// A stack's runs and their work, from format 1 to format 2.
import type { KeySelection } from "../core/glob.ts";
import type { ActiveRun, RunStage } from "../engine/stack/active-run.ts";
import type { Entry } from "../engine/stack/state.ts";
import type { Ending, OpenState, Work, WorkItem } from "../engine/stack/work-item.ts";
import type { NodeV1, RunV1 } from "./format-1.ts";

/** Format 1 took every pattern for a glob, and a run that is under way keeps the consent that it was started with. */
const asGlobs = (globs: string[] = []): KeySelection => ({ keys: [], globs });

function stageOf(run: RunV1): RunStage {
  const { ended, survey, pinned, undeclared, stopping } = run;
  if (ended) return { name: "ended", ...ended };
  if (!run.started) return survey ? { name: "reading", ...survey } : { name: "queued" };
  // A request that had started kept only the time at which it was taken in.
  const insertedAt = run.kind === "request" ? run.createdAt : undefined;
  const terms = {
    replacing: asGlobs(run.replace),
    consented: asGlobs(run.allowDataLoss),
    pinned,
    undeclared,
    insertedAt,
  };
  return { name: "running", terms, stopping };
}

export function upgradeRun(run: RunV1): ActiveRun {
  const { started, survey, replace, allowDataLoss, pinned, undeclared, stopping, ended, ...kept } = run;
  return { ...kept, stage: stageOf(run) };
}

function workOf(node: NodeV1): Work {
  const { declaration, fixed, references, seen, edits } = node;
  switch (node.goal) {
    case "converge":
      if (node.remake) return { goal: "remake", references };
      return {
        goal: "converge",
        declaration,
        fixed,
        references,
        seen,
        edits,
        replacesOther: node.moves,
        wayCleared: node.unobstructed,
      };
    case "lookup":
      return { goal: "lookup", declaration, seen, tries: node.tries ?? 0 };
    case "remove":
      if (node.makesWayFor) return { goal: "make-way", blocks: node.makesWayFor };
      return { goal: node.aside ? "remove-replaced" : "remove", seen, edits };
    case "refresh":
      return { goal: "refill" };
    case "claim":
      return { goal: "claim", entry: node.entry as Entry };
    case "pass":
      return { goal: "pass" };
  }
}

function openStateOf({ view: { phase, waiting }, at, locks, notBefore }: NodeV1): OpenState {
  if (at !== undefined) return { status: "dispatched", endpoint: at, locked: Boolean(locks?.length), phase, waiting };
  if (waiting === undefined) return { status: "pending" };
  const { reason, until } = waiting;
  if (notBefore !== undefined) return { status: "retrying", reason, at: notBefore };
  return { status: "held", reason, until: until === undefined ? undefined : Date.parse(until) };
}

function endingOf({ view: { status, error, notes, reason }, broken }: NodeV1): Ending | undefined {
  if (status === "succeeded") return { status, notes };
  if (status === "failed") return { status, error: error ?? { message: reason } };
  return status === "skipped" ? { status, blocksDependents: broken === true } : undefined;
}

export function upgradeNode(node: NodeV1): WorkItem {
  const { status, phase, waiting, error, notes, timeline, ended_at, ...change } = node.view;
  const { key, group, dependsOn } = node.declaration;
  const about = { key, group, identity: node.identity, change, timeline };
  const work = workOf(node);
  const ending = endingOf(node);
  if (ending) return { ...about, work: { goal: work.goal }, state: ending, endedAt: Date.parse(ended_at ?? "") };
  const after = node.goal === "pass" ? dependsOn : node.after;
  return { ...about, work, state: openStateOf(node), after, deadline: node.deadline };
}
