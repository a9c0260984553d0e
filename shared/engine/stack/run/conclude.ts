// The end of a run: its outcome, then its record and events, then its leaving the stack's state.
import pLimit from "p-limit";
import type { Failure } from "../../../model/run.ts";
import { failPlan } from "../../commands/plans.ts";
import { recordEnd } from "../../commands/runs.ts";
import type { Engine } from "../../engine.ts";
import type { Inventory } from "../inventory.ts";
import type { RunContext } from "../run-context.ts";
import { RUN_SECRETS, stackScrubber } from "../secrets.ts";
import { forget } from "../start/file-records.ts";
import { FILE, itemsOf, ONLY, RECENT, RUNS, type ActiveRun } from "../state.ts";
import { runSummaryOf, showRun, stackOutputs } from "../views.ts";

const RECENT_RUNS = 100;

export function conclude(desk: RunContext): void {
  const { book, run } = desk;
  const views = desk.nodes().map(([, { view }]) => view);
  const [first, ...others] = views.filter(({ status }) => status === "failed");
  const { outputs, problems } =
    run.kind === "apply"
      ? stackOutputs(book, false, stackScrubber(book, desk.catalogue))
      : { outputs: {}, problems: [] };
  const more = others.length > 0 ? ` (and ${String(others.length)} more)` : "";
  let error: Failure | undefined = first?.error && {
    ...first.error,
    message: `${first.key}: ${first.error.message}${more}`,
  };
  if (problems.length > 0 && run.skipped.length === 0 && !run.stopping)
    error ??= { message: problems.join("\n"), code: "Expression" };
  // A request that had already made its change when a later one came has simply succeeded.
  const madeChange = views.some(({ status, action }) => status === "succeeded" && action !== "none");
  const stopped = run.stopping === "superseded" && (madeChange || error) ? undefined : run.stopping;
  forget(book, run.undeclared ?? []);
  if (run.kind === "destroy" && book.entries().length === 0) {
    book.note({ exists: false });
    book.state.delete(FILE, ONLY);
  }
  desk.end(stopped ?? (error ? "failed" : "succeeded"), error, outputs);
}

/** Safe to repeat: the runs' ends are committed, so every worker would record and announce the same. */
export async function archive(engine: Engine, book: Inventory, runs: ActiveRun[]): Promise<void> {
  const { state } = book;
  await pLimit(32).map(runs, async (run) => {
    const error = run.ended?.error;
    if (run.kind === "plan" && error) await failPlan(engine, run.id, error);
    // A sweep that finds nothing new leaves no record.
    if (run.kind === "plan" || (run.scheduled && !run.news)) return;
    const view = showRun(book, run);
    await recordEnd(engine, view, run);
    state.set(RECENT, run.id, runSummaryOf(view));
  });
  for (const { id } of runs) {
    for (const name of [...state.all(itemsOf(id)).keys()]) state.delete(itemsOf(id), name);
    state.delete(RUN_SECRETS, id);
    state.delete(RUNS, id);
  }
  const recent = [...state.all(RECENT).values()].sort((a, b) => b.created_at.localeCompare(a.created_at));
  for (const { id } of recent.slice(RECENT_RUNS)) state.delete(RECENT, id);
}
