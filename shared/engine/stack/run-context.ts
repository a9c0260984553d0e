import { iso } from "../../core/time.ts";
import type { Catalogue } from "../../model/driver.ts";
import type { Change } from "../../model/plan.ts";
import type { Failure, RunResource, RunStatus } from "../../model/run.ts";
import type { Scrubbers } from "../../planning/secrets/scrubbed.ts";
import type { Turn } from "../runtime/behaviour.ts";
import type { Inventory } from "./inventory.ts";
import type { Consent } from "./planner/rules.ts";
import { scrubbersOfRun } from "./secrets.ts";
import { isOver, itemsOf, ORDERS, RUNS, seenBy, type ActiveRun, type WorkItem } from "./state.ts";

export function pendingView(change: Change): RunResource {
  return { ...change, status: "pending", timeline: [] };
}

/** One run of a stack, and the means to change it and its nodes during a turn. */
export class RunContext {
  readonly book: Inventory;
  readonly catalogue: Catalogue;
  readonly turn: Turn;
  readonly id: string;
  #revised = false;
  #scrubbers: Scrubbers | undefined;

  constructor(book: Inventory, catalogue: Catalogue, turn: Turn, id: string) {
    this.book = book;
    this.catalogue = catalogue;
    this.turn = turn;
    this.id = id;
  }

  get run(): ActiveRun {
    return this.book.state.get(RUNS, this.id) as ActiveRun;
  }

  get repairing(): boolean {
    return this.run.kind === "drift" || this.run.kind === "repair";
  }

  get consent(): Consent {
    const { consented, kind } = this.run;
    return { consented, destroying: kind === "destroy", repairing: this.repairing };
  }

  /** Shared by the reports that come together, so that the stack's secrets are gathered once for them all. */
  get scrubbers(): Scrubbers {
    return (this.#scrubbers ??= scrubbersOfRun(this.book, this.catalogue, this.run.kind));
  }

  update(changes: Partial<ActiveRun>): void {
    this.#revised = true;
    this.book.state.set(RUNS, this.id, { ...this.run, ...changes, revision: this.run.revision + 1 });
  }

  nodes(): [string, WorkItem][] {
    return [...this.book.state.all(itemsOf(this.id))];
  }

  node(name: string): WorkItem | undefined {
    return this.book.state.get(itemsOf(this.id), name);
  }

  put(name: string, node: WorkItem, view?: Partial<RunResource>): void {
    if (!this.#revised) this.update({});
    this.book.state.set(itemsOf(this.id), name, view ? { ...node, view: { ...node.view, ...view } } : node);
  }

  /** Keeps of a finished node only what its dependents and the record need. */
  close(name: string, node: WorkItem, status: "succeeded" | "failed" | "skipped", view?: Partial<RunResource>): void {
    const { goal, identity, aside, makesWayFor, remake, declaration, broken = status === "failed" || undefined } = node;
    const { key, group, lookup } = declaration;
    const closed = {
      goal,
      identity,
      aside,
      makesWayFor,
      remake,
      broken,
      declaration: { key, group, lookup },
      view: node.view,
    };
    this.put(name, closed, { ...view, status, phase: undefined, waiting: undefined, ended_at: iso(Date.now()) });
  }

  fail(name: string, node: WorkItem, error: Failure, view?: Partial<RunResource>): void {
    this.close(name, node, "failed", { ...view, error });
  }

  refuse(name: string, node: WorkItem, verdict: Pick<Change, "action" | "reason" | "diff" | "data_loss">): void {
    const code = verdict.action === "unknown" ? "Unknown" : "Conflict";
    this.fail(name, node, { message: verdict.reason, code }, verdict);
  }

  skip(name: string, node: WorkItem, reason: string): void {
    this.close(name, { ...node, broken: true }, "skipped", { reason });
  }

  /** A fault, in an operator's driver for one, ends the node that met it and not the whole stack's work. */
  guard(name: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      const node = this.node(name);
      // Its message is left out, since nothing here knows which secrets it may quote.
      const message = `${error instanceof Error ? error.name : "An error"} was thrown by Trimtab or the type's driver.`;
      if (node !== undefined) this.fail(name, node, { message, code: "InternalError" });
    }
  }

  /** Notes why a node that has no task is not starting. */
  hold(name: string, node: WorkItem, reason: string, until?: number): void {
    if (node.view.waiting?.reason === reason) return;
    this.put(name, node, {
      status: "waiting",
      waiting: { reason, until: until === undefined ? undefined : iso(until) },
    });
  }

  get isFinished(): boolean {
    return this.run.started === true && this.nodes().every(([, node]) => isOver(node));
  }

  /** Drops what was only needed to make the nodes. */
  markStarted(changes?: Partial<ActiveRun>): void {
    const { state } = this.book;
    state.delete(ORDERS, this.id);
    for (const name of [...state.all(seenBy(this.id)).keys()]) state.delete(seenBy(this.id), name);
    this.update({ ...changes, started: true, survey: undefined });
  }

  end(status: RunStatus, error?: Failure, outputs = {}): void {
    this.markStarted({ ended: { status, at: Date.now(), error, outputs } });
  }
}
