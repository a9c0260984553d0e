// Named locks, across stacks and endpoints. A job gets all its locks at once, so no two can wait for each other, and
// keeps them until its last task ends. Every task has a deadline, so nothing else needs to free a lock.
import { collection, type State } from "../../storage/state.ts";
import { ACTORS, type Behaviour, type Next, type Turn } from "../runtime/behaviour.ts";
import type { Cancellation, EndpointMail, Report, Task } from "../endpoint/task.ts";

/** Bounds how long one run keeps a lock from the others. */
const TASKS_PER_JOB = 25;

interface Job {
  locks: string[];
  endpoint: string;
  /** Held back until the locks are free. */
  tasks: Task[];
  /** Its tasks are at the endpoint, and it holds its locks. */
  running?: boolean;
  /** Of its first task. */
  stack: string;
  run: string;
}

const JOBS = collection<Job>("job");

export type LocksMail = { kind: "task"; task: Task } | { kind: "ended"; job: string } | Cancellation;

/** The run that holds each lock. */
export function lockHolders(state: State): Map<string, string> {
  const holding = [...state.all(JOBS).values()].filter((job) => job.running);
  return new Map(holding.flatMap(({ locks, run }) => locks.map((lock) => [lock, run])));
}

export class LocksActor implements Behaviour {
  readonly #turn: Turn;
  /** The job that tasks of this turn's mail may still join, by what they must have in common. */
  readonly #open = new Map<string, string>();

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  receive(mail: LocksMail): void {
    if (mail.kind === "task") this.#enqueue(mail.task);
    else if (mail.kind === "cancel") this.#cancel(mail);
    else this.#turn.state.delete(JOBS, mail.job);
  }

  step(): Next {
    this.#open.clear();
    const taken = new Set(lockHolders(this.#turn.state).keys());
    for (const [id, job] of [...this.#turn.state.all(JOBS)]) {
      if (job.running) continue;
      const free = !job.locks.some((lock) => taken.has(lock));
      // A waiting job reserves its locks too, so that later ones cannot starve it.
      for (const lock of job.locks) taken.add(lock);
      if (!free) continue;
      this.#keep(id, { ...job, tasks: [], running: true });
      for (const task of job.tasks) this.#forward(job, { kind: "task", task: { ...task, job: id } });
    }
    return {};
  }

  #enqueue(task: Task): void {
    const { stack, run, spec } = task;
    const { locks = [], address } = spec;
    const likeness = JSON.stringify([stack, locks, address.endpoint]);
    const open = this.#open.get(likeness);
    const job = open === undefined ? undefined : this.#turn.state.get(JOBS, open);
    if (open !== undefined && job !== undefined && job.tasks.length < TASKS_PER_JOB) {
      this.#keep(open, { ...job, tasks: [...job.tasks, task] });
    } else {
      this.#open.set(likeness, task.id);
      this.#keep(task.id, { locks, endpoint: address.endpoint, tasks: [task], stack, run });
    }
  }

  /** Passed on from here as well, since it must not overtake a task that was just forwarded. */
  #cancel(mail: Cancellation): void {
    for (const [id, job] of [...this.#turn.state.all(JOBS)]) {
      if (job.running) this.#forward(job, mail);
      const cancelled = job.tasks.filter((task) => task.run === mail.run && !task.owed);
      if (cancelled.length === 0) continue;
      this.#keep(id, { ...job, tasks: job.tasks.filter((task) => !cancelled.includes(task)) });
      for (const { stack, run, node } of cancelled) {
        const report: Report = { kind: "result", run, node, timeline: [], result: { cancelled: true } };
        this.#turn.send(ACTORS.stack(stack), report);
      }
    }
  }

  #forward(job: Job, mail: EndpointMail): void {
    this.#turn.send(ACTORS.endpoint(job.endpoint), mail);
  }

  #keep(id: string, job: Job): void {
    if (job.running || job.tasks.length > 0) this.#turn.state.set(JOBS, id, job);
    else this.#turn.state.delete(JOBS, id);
  }
}
