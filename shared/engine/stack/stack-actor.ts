// Takes a stack's runs from submission to record. Applies run one at a time; requests and drift checks go on beside them.
import { randomId } from "../../core/ids.ts";
import { QUEUES } from "../../core/names.ts";
import { InputError, messageOf } from "../../core/problems.ts";
import { RETENTION, SECOND } from "../../core/time.ts";
import { traced } from "../../core/tracing.ts";
import type { Failure } from "../../model/run.ts";
import type { StackSummary } from "../../model/status.ts";
import { isRetryable } from "../../storage/table.ts";
import { readRun } from "../commands/runs.ts";
import type { Cancellation } from "../endpoint/task.ts";
import type { Engine } from "../engine.ts";
import { ACTORS, type Behaviour, type Next, type Turn } from "../runtime/behaviour.ts";
import { Inventory } from "./inventory.ts";
import { RunContext } from "./run-context.ts";
import { archive, conclude } from "./run/conclude.ts";
import { takeReport } from "./run/reports.ts";
import { advance } from "./run/scheduler.ts";
import { Workload } from "./run/workload.ts";
import { startByReading } from "./start/by-reading.ts";
import { placeOf } from "./start/precedence.ts";
import { startRequest, startRestore } from "./start/request.ts";
import {
  DECIDED,
  isOver,
  ORDERS,
  RECENT,
  RUNS,
  STAMPS,
  type ActiveRun,
  type Instruction,
  type StackMail,
  type Submission,
} from "./state.ts";
import { showStackSummary } from "./views.ts";

export interface StackHead {
  exists: boolean;
  view: StackSummary;
}

type RequestOrder = Extract<Instruction, { kind: "request" }>;

const UNORDERED: Failure = {
  message:
    "Another request for this key was sent in the same second with the same sequence, so their order cannot be told. " +
    "That one stands, and this one was not applied.",
  code: "Unordered",
  next: "Number the requests for a key with sequence, and send the one that should hold again.",
};

const isExclusive = ({ kind }: ActiveRun): boolean => kind === "apply" || kind === "destroy" || kind === "restore";

export class StackActor implements Behaviour {
  readonly #turn: Turn;
  readonly #engine: Engine;
  readonly #book: Inventory;
  #desks = new Map<string, RunContext>();

  constructor(turn: Turn, engine: Engine, name: string) {
    this.#turn = turn;
    this.#engine = engine;
    this.#book = new Inventory(name, turn.state);
  }

  summary(): StackHead {
    return { exists: this.#book.meta.exists === true, view: showStackSummary(this.#book) };
  }

  async receive(mail: StackMail): Promise<void> {
    if (mail.kind === "submit") await this.#submit(mail.submission, mail.order);
    else if (mail.kind === "recheck") this.#recheck(mail.identity);
    else if (this.#book.state.get(RUNS, mail.run)?.ended === undefined && this.#book.state.get(RUNS, mail.run)) {
      if (mail.kind === "cancel") this.#stop(this.#desk(mail.run), "cancelled");
      else this.#desk(mail.run).guard(mail.node, () => takeReport(this.#desk(mail.run), mail));
    }
  }

  async step(): Promise<Next> {
    for (let again = true; again;) {
      again = false;
      let workload = new Workload(this.#book);
      for (const { id } of this.#runs()) {
        const desk = this.#desk(id);
        const { run } = desk;
        if (run.ended) continue;
        if (!run.started && this.#mayStart(run, workload)) {
          await this.#guarded(desk, () => this.#start(desk, workload));
          // It may have been cancelled while it was reading.
          await this.#turn.checkMail();
          workload = new Workload(this.#book);
          again = true;
        }
        if (!desk.run.started || desk.run.ended) continue;
        if (desk.run.stopping) this.#skipUnstarted(desk);
        again = advance(desk, workload) || again;
        if (!desk.isFinished) continue;
        conclude(desk);
        again = true;
      }
    }
    const ended = this.#runs().filter((run) => run.ended);
    this.#desks = new Map();
    if (ended.length > 0) {
      await this.#turn.commit();
      await archive(this.#engine, this.#book, ended);
    }
    const at = this.#nextDue();
    return at === Infinity ? {} : { due: { at, queue: QUEUES.advance } };
  }

  tidy(): void {
    const { state } = this.#book;
    const now = Date.now();
    for (const [key, { insertedAt }] of [...state.all(STAMPS)]) {
      if (insertedAt < now - RETENTION.tombstone && this.#book.allUnder(key).length === 0) state.delete(STAMPS, key);
    }
    for (const [key, { cutoff }] of [...state.all(DECIDED)]) {
      if (cutoff < now - RETENTION.tombstone) state.delete(DECIDED, key);
    }
    for (const [id, run] of [...state.all(RECENT)]) {
      if (Date.parse(run.ended_at ?? run.created_at) < now - RETENTION.run) state.delete(RECENT, id);
    }
  }

  #runs(): ActiveRun[] {
    return [...this.#book.state.all(RUNS).values()].sort((a, b) => a.generation - b.generation);
  }

  #desk(id: string): RunContext {
    const desk = this.#desks.get(id) ?? new RunContext(this.#book, this.#engine.catalogue, this.#turn, id);
    this.#desks.set(id, desk);
    return desk;
  }

  #open(submission: Submission, order: Instruction, changes?: Partial<ActiveRun>): RunContext {
    const generation = this.#book.meta.generation + 1;
    const run = { ...submission, kind: order.kind, generation, revision: 1, unchanged: 0, skipped: [], ...changes };
    this.#book.note({ generation });
    this.#book.state.set(RUNS, run.id, run);
    this.#book.state.set(ORDERS, run.id, order);
    return this.#desk(run.id);
  }

  /** The same submission may come twice, even after its run has ended. */
  async #submit(submission: Submission, order: Instruction): Promise<void> {
    const { state, meta } = this.#book;
    const hasEnded = async (): Promise<boolean> => (await readRun(this.#engine, submission.id))?.view.done === true;
    if (state.get(RUNS, submission.id) !== undefined) return;
    if (order.kind === "request") {
      const latest = state.get(STAMPS, order.request.key);
      const place = latest && placeOf(order.stamp, latest);
      const isNewest = latest === undefined || (place === "later" && order.stamp.insertedAt > latest.insertedAt);
      if (place === "repeat" || (!isNewest && (await hasEnded()))) return;
      const desk = this.#open(submission, order);
      if (!this.#awaitsLaterApply(order)) await this.#guarded(desk, () => this.#startRequest(desk, order));
    } else if (order.kind === "plan") {
      this.#open(submission, order, { survey: { at: order.retryAt, fruitless: 1, since: submission.createdAt } });
    } else if ("scheduled" in order) {
      if (meta.exists && !this.#runs().some((run) => run.scheduled)) this.#open(submission, order, { scheduled: true });
    } else if (!(await hasEnded())) this.#open(submission, order);
  }

  /** A request that arrives after an apply that it preceded must first learn what that apply decides. */
  #awaitsLaterApply({ stamp }: RequestOrder): boolean {
    return [...this.#book.state.all(RUNS).values()].some((run) => !run.started && (run.cutoff ?? 0) > stamp.insertedAt);
  }

  #startRequest(desk: RunContext, order: RequestOrder): void {
    const { state } = this.#book;
    const latest = state.get(STAMPS, order.request.key);
    const place = latest === undefined ? "later" : placeOf(order.stamp, latest);
    if (place === "later") startRequest(desk, order);
    else if (place === "unknown") desk.end("rejected", UNORDERED);
    else desk.end("superseded");
    const earlier = state.get(RUNS, latest?.run ?? "");
    if (!desk.run.ended && earlier && !earlier.ended) this.#stop(this.#desk(earlier.id), "superseded");
  }

  #recheck(identity: string): void {
    const { state } = this.#book;
    const [id, order] = [...state.all(ORDERS)].find(([, other]) => other.kind === "repair" && other.identities) ?? [];
    if (id !== undefined && order?.kind === "repair") {
      state.set(ORDERS, id, { ...order, identities: [...(order.identities ?? []), identity] });
      return;
    }
    const now = Date.now();
    // The request that was cut off may still be on its way to the service.
    const survey = { at: now + SECOND, fruitless: 0, since: now };
    const recheck: Instruction = { kind: "repair", repair: true, identities: [identity] };
    this.#open({ id: randomId(), createdAt: now }, recheck, { scheduled: true, survey });
  }

  #stop(desk: RunContext, why: "cancelled" | "superseded"): void {
    if (!desk.run.started) {
      desk.end(why);
      return;
    }
    desk.update({ stopping: why });
    const cancellation: Cancellation = { kind: "cancel", run: desk.id, gently: why === "superseded" };
    const holders = desk
      .nodes()
      .flatMap(([, { at, locks }]) => (at ? [locks?.length ? ACTORS.locks : ACTORS.endpoint(at)] : []));
    for (const actor of new Set(holders)) this.#turn.send(actor, cancellation);
  }

  /** What a rebuild took away is still put back. A request that was only superseded also removes what it replaced. */
  #skipUnstarted(desk: RunContext): void {
    for (const [name, node] of desk.nodes()) {
      const followsOn =
        node.aside && !node.makesWayFor && (node.goal !== "remove" || desk.run.stopping === "superseded");
      if (!isOver(node) && node.at === undefined && !followsOn)
        desk.skip(name, node, `The run was ${String(desk.run.stopping)}.`);
    }
  }

  #mayStart(run: ActiveRun, workload: Workload): boolean {
    if ((run.survey?.at ?? 0) > Date.now()) return false;
    const order = this.#book.state.get(ORDERS, run.id);
    if (order?.kind === "request") return !this.#awaitsLaterApply(order);
    if (order?.kind === "repair" && order.identities?.some((identity) => workload.has(identity))) return false;
    const ahead = (other: ActiveRun): boolean =>
      isExclusive(other) && !other.ended && other.generation < run.generation;
    return !isExclusive(run) || !this.#runs().some(ahead);
  }

  async #start(desk: RunContext, workload: Workload): Promise<void> {
    const order = this.#book.state.get(ORDERS, desk.id) as Instruction;
    if (order.kind === "restore") startRestore(desk, order.backup);
    else if (order.kind === "request") this.#startRequest(desk, order);
    else {
      const about = { "trimtab.stack": this.#book.name, "trimtab.run": desk.id };
      await traced(`trimtab ${order.kind}`, desk.run.trace, about, () =>
        startByReading(this.#engine, desk, order, workload),
      );
    }
  }

  /** A run that cannot start ends with the reason, rather than holding up the stack for ever. */
  async #guarded(desk: RunContext, start: () => void | Promise<void>): Promise<void> {
    try {
      await start();
    } catch (error) {
      if (isRetryable(error)) throw error;
      const bad = error instanceof InputError;
      desk.end(bad ? "rejected" : "failed", { message: messageOf(error), code: bad ? "BadRequest" : "InternalError" });
    }
  }

  #nextDue(): number {
    const now = Date.now();
    let soonest = Infinity;
    const workload = new Workload(this.#book);
    for (const run of this.#runs()) {
      const at = run.survey?.at;
      if (at !== undefined && (at > now || this.#mayStart(run, workload))) soonest = Math.min(soonest, at);
      for (const [, node] of this.#desk(run.id).nodes()) {
        const waitsUntil = node.at === undefined && node.view.waiting?.until;
        if (!isOver(node))
          soonest = Math.min(soonest, node.notBefore ?? (waitsUntil ? Date.parse(waitsUntil) : Infinity));
      }
    }
    return soonest;
  }
}
