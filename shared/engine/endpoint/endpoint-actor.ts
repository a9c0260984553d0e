// Works through one endpoint's tasks in batches. The order of effects: record intent, call, record the result, report.
import { QUEUES } from "../../core/names.ts";
import { atMost, iso, SECOND } from "../../core/time.ts";
import { traced } from "../../core/tracing.ts";
import type { ResourceType } from "../../model/driver.ts";
import { timeoutOf } from "../../model/stack.ts";
import { collection } from "../../storage/state.ts";
import { ACTORS, type Behaviour, type Next, type Turn } from "../runtime/behaviour.ts";
import { MAIL_CHECK_MS } from "../runtime/runner.ts";
import type { Engine } from "../engine.ts";
import type { LocksMail } from "../locks/locks-actor.ts";
import type { StackMail } from "../stack/state.ts";
import { act, readingFor, type Answer } from "./calls.ts";
import { reclaim, updateClaim } from "./claims.ts";
import { Line, type EndpointSummary } from "./line.ts";
import { end, endInFailure, mustStop } from "./moves.ts";
import { onDeadline, onError } from "./on-error.ts";
import { onRead } from "./on-read.ts";
import { onStep } from "./on-step.ts";
import { Reporter } from "./reporter.ts";
import { OWNERS, type Cancellation, type EndpointMail, type Outcome, type Progress } from "./task.ts";
import type { Situation, Task } from "./task.ts";

const TASKS = collection<Task>("task");
const PROGRESS = collection<Progress>("progress");

const MOST_IN_FLIGHT = 600;
/** A slow call is left in flight after this long, so that it holds back nobody else's result. */
const BATCH_MS = SECOND;
/** A task that was under way each time that workers died runs alone, and is ended if it goes on. */
const STRIKES = { alone: 4, out: 8 };

interface Ready {
  task: Task;
  type: ResourceType;
  progress: Progress;
}

const changesSomething = ({ phase }: Progress): boolean => phase === "put" || phase === "delete";
const isReading = ({ phase }: Progress): boolean => phase === "check" || phase === "readback";

export class EndpointActor implements Behaviour {
  readonly #turn: Turn;
  readonly #engine: Engine;
  readonly #line: Line;
  readonly #reporter: Reporter;
  readonly #flights = new Map<string, Promise<void>>();
  readonly #landed = new Map<string, Answer>();
  /** Writes that have left and whose result is not committed. */
  readonly #unrecorded = new Map<string, Task>();
  #enoughLanded: (() => void) | undefined;

  constructor(turn: Turn, engine: Engine, endpoint: string) {
    this.#turn = turn;
    this.#engine = engine;
    this.#reporter = new Reporter(turn);
    const summary = turn.summary as EndpointSummary | undefined;
    this.#line = new Line(engine.pacerFor(endpoint), summary, turn.signal, () => turn.holdLease());
    for (const [id, progress] of [...turn.state.all(PROGRESS)]) {
      if (!progress.sending) continue;
      const doubt = changesSomething(progress) && { phase: "check" as const, uncertain: true, touched: true };
      turn.state.set(PROGRESS, id, { ...progress, ...doubt, sending: undefined, strikes: (progress.strikes ?? 0) + 1 });
    }
  }

  summary(): EndpointSummary {
    return this.#line.summary;
  }

  receive(mail: EndpointMail): void {
    if (mail.kind === "task") this.#accept(mail.task);
    else if (mail.kind === "cancel") this.#cancel(mail);
    else if (mail.kind === "throttled") this.#line.pacer.merge(mail.throttling);
    else this.#suspectDueTasks();
  }

  /** One commit records both the results that have come and the intent of the calls that follow. */
  async step(): Promise<Next> {
    for (let waited = 0; waited < BATCH_MS && !this.#hasEnoughLanded(); waited += MAIL_CHECK_MS) {
      await atMost(MAIL_CHECK_MS, new Promise<void>((resolve) => (this.#enoughLanded = resolve)));
      if (!this.#hasEnoughLanded()) await this.#turn.checkMail();
    }
    this.#turn.signal.throwIfAborted();
    const landed = [...this.#landed];
    for (const [id, answer] of landed) this.#land(id, answer);
    const ready = this.#chooseReady();
    const marked = ready.filter(({ progress }) => changesSomething(progress) || progress.strikes !== undefined);
    for (const { task, progress } of marked) this.#turn.state.set(PROGRESS, task.id, { ...progress, sending: true });
    const busy = this.#flights.size + ready.length > 0;
    this.#reporter.flush(busy);
    if (marked.length > 0 || landed.some(([id]) => this.#unrecorded.has(id))) await this.#turn.commit();
    for (const [id] of landed) this.#unrecorded.delete(id);
    this.#launch(ready);
    return { busy, due: this.#nextDue() };
  }

  /** A write from a worker that stalled may land after a newer one, so the stack is asked to look again. */
  async abandon(): Promise<void> {
    await Promise.all(this.#flights.values());
    await Promise.allSettled(
      [...this.#unrecorded.values()].map(({ stack, spec }) => {
        const mail: StackMail = { kind: "recheck", identity: spec.address.identity };
        return this.#engine.runner.post(ACTORS.stack(stack), mail);
      }),
    );
  }

  /** Half a full batch is worth recording while the other half keeps the line busy. */
  #hasEnoughLanded(): boolean {
    return this.#landed.size >= Math.min(this.#flights.size, MOST_IN_FLIGHT / 2);
  }

  /** Whether a call that has been waiting for a connection must not leave after all. */
  #isWithheld(task: Task): boolean {
    if (this.#engine.runner.draining) return true;
    if (this.#engine.runner.cancelledRuns.has(task.run)) this.#cancelTask(task, false);
    const progress = this.#turn.state.get(PROGRESS, task.id);
    return progress !== undefined && !progress.touched && mustStop(progress);
  }

  #accept(task: Task): void {
    const { goal } = task;
    const remoteId = goal.kind === "converge" ? goal.applied?.remoteId : "remoteId" in goal ? goal.remoteId : undefined;
    this.#turn.state.set(TASKS, task.id, task);
    this.#turn.state.set(PROGRESS, task.id, { phase: "check", due: 0, attempts: 0, timeline: [], remoteId });
  }

  #cancel({ run, gently = false }: Cancellation): void {
    for (const task of this.#turn.state.all(TASKS).values()) if (task.run === run) this.#cancelTask(task, gently);
  }

  /** An operation that holds named locks is followed to its end, so that the next holder does not overlap it. */
  #cancelTask(task: Task, gently: boolean): void {
    const progress = this.#turn.state.get(PROGRESS, task.id);
    if (progress === undefined || task.owed) return;
    this.#turn.state.set(PROGRESS, task.id, { ...progress, cancelled: { touched: !gently && task.job === undefined } });
  }

  /** The host gave up on a message for this endpoint, and any task that was due may be the reason. */
  #suspectDueTasks(): void {
    const due = this.#candidates().filter(({ progress }) => progress.due <= Date.now());
    const strikes = due.length === 1 ? STRIKES.out : STRIKES.alone;
    for (const { task, progress } of due) this.#turn.state.set(PROGRESS, task.id, { ...progress, strikes });
  }

  /** Tasks that are not in flight, nor behind another of their job. */
  #candidates(): { task: Task; progress: Progress }[] {
    const jobs = new Set<string>();
    const candidates = [];
    for (const task of this.#turn.state.all(TASKS).values()) {
      const progress = this.#turn.state.get(PROGRESS, task.id);
      const queued = task.job !== undefined && jobs.size === jobs.add(task.job).size;
      if (progress === undefined || this.#flights.has(task.id) || (queued && !mustStop(progress))) continue;
      candidates.push({ task, progress });
    }
    return candidates;
  }

  #dueOf(progress: Progress): number {
    const { due, deadline = Infinity } = progress;
    if (mustStop(progress)) return 0;
    return deadline === Infinity ? due : Math.min(Math.max(due, this.#line.resumesAt), deadline);
  }

  #nextDue(): Next["due"] {
    let next: Next["due"];
    for (const { progress } of this.#candidates()) {
      const at = this.#dueOf(progress);
      if (next === undefined || at < next.at) next = { at, queue: QUEUES[progress.phase] };
    }
    return next;
  }

  #chooseReady(): Ready[] {
    const ready: Ready[] = [];
    for (const { task, progress } of this.#candidates()) {
      if (ready.length + this.#flights.size >= MOST_IN_FLIGHT) break;
      if (this.#dueOf(progress) > Date.now()) continue;
      const item = this.#prepare(task, progress);
      if (item === undefined || !this.#turn.mayStart(QUEUES[item.progress.phase])) continue;
      if ((item.progress.strikes ?? 0) >= STRIKES.alone) return this.#flights.size === 0 ? [item] : [];
      ready.push(item);
    }
    return ready;
  }

  /** Takes the steps that need no call. Returns the task if a call is next. */
  #prepare(task: Task, before: Progress): Ready | undefined {
    const type = this.#engine.catalogue.find(task.spec.address.type);
    if (task.goal.kind === "release") this.#apply(task, end(before, { gone: true }));
    else if (task.goal.kind === "claim")
      this.#apply(task, end(before, reclaim(this.#turn.state, task, task.goal.secretPaths)));
    else if (type === undefined) {
      const message = `The type ${task.spec.address.type} is no longer defined.`;
      this.#apply(task, end(before, { error: { message, next: "Put its definition back in TRIMTAB_TYPES." } }));
    } else this.#apply(task, this.#stepWithoutCall(this.#situation(task, type), before));
    const progress = this.#turn.state.get(PROGRESS, task.id);
    return type && progress && this.#dueOf(progress) <= Date.now() ? { task, type, progress } : undefined;
  }

  #stepWithoutCall(situation: Situation, progress: Progress): Outcome {
    const { task, now } = situation;
    if ((progress.strikes ?? 0) >= STRIKES.out) {
      this.#engine.log("error", "poison", { stack: task.stack, run: task.run, id: task.spec.address.id });
      const message = `Workers kept failing in its ${progress.phase} phase, so its work was ended.`;
      return endInFailure(situation, progress, { message, code: "Poison", next: "See the function app's logs." });
    }
    if (mustStop(progress) || now >= (progress.deadline ?? Infinity)) {
      return onDeadline(situation, progress);
    }
    if (progress.deadline !== undefined) return { progress };
    const { goal, spec, seen } = task;
    const converging = goal.kind === "converge" && goal.applied === undefined ? "create" : "update";
    const operation = goal.kind === "lookup" ? "read" : goal.kind === "remove" ? "delete" : converging;
    const timeline = [{ phase: progress.phase, at: iso(now) }];
    const started = { ...progress, timeline, deadline: now + timeoutOf(spec, operation) };
    return seen === undefined ? { progress: started } : this.#guarded(situation, started, { kind: "read", live: seen });
  }

  #launch(ready: Ready[]): void {
    const fly = ({ task, progress }: Ready, work: () => Promise<Answer>): void => {
      const flight = traced(`trimtab ${progress.phase}`, task.trace, { "trimtab.id": task.spec.address.id }, work)
        .catch((error: unknown): Answer => ({ kind: "error", error, sent: this.#unrecorded.has(task.id) }))
        .then((answer) => {
          this.#landed.set(task.id, answer);
          if (this.#hasEnoughLanded()) this.#enoughLanded?.();
        });
      this.#flights.set(task.id, flight);
    };
    const reads = ready.filter(({ progress }) => isReading(progress));
    this.#line.readAll(reads.map(({ task, type, progress }) => readingFor(task, type, progress))).forEach((read, i) => {
      fly(reads[i] as Ready, async () => ({ kind: "read", live: await read }));
    });
    for (const item of ready.filter(({ progress }) => !isReading(progress))) {
      const { task, type, progress } = item;
      const onSend = (): void => void this.#unrecorded.set(task.id, task);
      fly(item, () =>
        this.#line.call(
          type.rates,
          (session) => act(task, type, progress, session, onSend),
          () => this.#isWithheld(task),
        ),
      );
    }
  }

  #land(id: string, answer: Answer): void {
    this.#landed.delete(id);
    this.#flights.delete(id);
    const task = this.#turn.state.get(TASKS, id);
    const stored = this.#turn.state.get(PROGRESS, id);
    const type = task && this.#engine.catalogue.find(task.spec.address.type);
    if (task === undefined || stored === undefined || type === undefined) return;
    const readAt = answer.kind === "read" ? Date.now() : stored.readAt;
    const progress = { ...stored, sending: undefined, strikes: undefined, readAt };
    this.#apply(task, this.#guarded(this.#situation(task, type), progress, answer));
  }

  /** A fault in a driver or a comparison ends its own task and no other. */
  #guarded(situation: Situation, progress: Progress, answer: Answer): Outcome {
    try {
      if (answer.kind === "read") return onRead(situation, progress, answer.live);
      if (answer.kind === "step") return onStep(situation, progress, answer.step);
      return onError(situation, progress, answer.error, answer.sent);
    } catch (error) {
      return onError(situation, progress, error, answer.kind === "step");
    }
  }

  #situation(task: Task, type: ResourceType): Situation {
    const owner = this.#turn.state.get(OWNERS, task.spec.address.identity);
    const accessWaitMs = this.#engine.settings.TRIMTAB_ACCESS_WAIT_SECONDS * SECOND;
    return { task, type, owner, now: Date.now(), accessWaitMs };
  }

  #apply(task: Task, outcome: Outcome): void {
    const { state } = this.#turn;
    const { progress } = outcome;
    const before = state.get(PROGRESS, task.id);
    if (progress === before && !("result" in outcome)) return;
    updateClaim(state, task, outcome);
    const about = { run: task.run, node: task.node, timeline: progress.timeline };

    if (!("result" in outcome)) {
      state.set(PROGRESS, task.id, progress);
      if (progress.waiting === undefined || progress.waiting === before?.waiting) return;
      const waiting = { reason: progress.waiting, until: iso(progress.due) };
      this.#reporter.add(task, { ...about, kind: "progress", phase: progress.phase, waiting });
      return;
    }
    state.delete(TASKS, task.id);
    state.delete(PROGRESS, task.id);
    this.#reporter.add(task, { ...about, kind: "result", result: outcome.result });
    if (task.job === undefined || [...state.all(TASKS).values()].some(({ job }) => job === task.job)) return;
    this.#turn.send(ACTORS.locks, { kind: "ended", job: task.job } satisfies LocksMail);
  }
}
