// Named locks, across stacks and endpoints. A group of tasks gets all its locks at once, so no two can wait for each
// other, and keeps them until its last task ends. Every task has a deadline, so nothing else needs to free a lock.
import { collection, type State } from "../../storage/state.ts";
import { CANCELLED, type Cancellation, type Task, type TaskResult } from "../endpoint/task.ts";
import { endpointActor, stackActor, type LocksMail } from "../mail.ts";
import type { Behaviour, Next, Turn } from "../runtime/behaviour.ts";

/** Bounds how long one run keeps a lock from the others. */
const TASKS_PER_GROUP = 25;

/** Tasks of one stack and endpoint that want the same locks. `run` is that of the first. */
export type LockGroup = { locks: string[]; endpoint: string; run: string } & (
  | { status: "waiting"; tasks: Task[] }
  /** Its tasks are at the endpoint. */
  | { status: "holding" }
);

const LOCK_GROUPS = collection<LockGroup>("lock group");

/** The run that holds each lock. */
export function lockHolders(state: State): Map<string, string> {
  const holding = [...state.all(LOCK_GROUPS).values()].filter(({ status }) => status === "holding");
  return new Map(holding.flatMap(({ locks, run }) => locks.map((lock) => [lock, run])));
}

export class LocksActor implements Behaviour<LocksMail> {
  readonly #turn: Turn;
  /** The group that tasks of this turn's mail may still join, by what they must have in common. */
  readonly #joinable = new Map<string, string>();

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  receive(mail: LocksMail): void {
    if (mail.kind === "task") this.#enqueue(mail.task);
    else if (mail.kind === "cancel") this.#cancel(mail);
    else this.#turn.state.delete(LOCK_GROUPS, mail.lockGroup);
  }

  work(): Next {
    const { state } = this.#turn;
    this.#joinable.clear();
    const taken = new Set(lockHolders(state).keys());
    for (const [id, group] of [...state.all(LOCK_GROUPS)]) {
      if (group.status === "holding") continue;
      const { locks, endpoint, run, tasks } = group;
      const areFree = !locks.some((lock) => taken.has(lock));
      // A waiting group reserves its locks too, so that later ones cannot starve it.
      for (const lock of locks) taken.add(lock);
      if (!areFree) continue;
      state.set(LOCK_GROUPS, id, { locks, endpoint, run, status: "holding" });
      for (const task of tasks)
        this.#turn.send(endpointActor(endpoint), { kind: "task", task: { ...task, lockGroup: id } });
    }
    return {};
  }

  #enqueue(task: Task): void {
    const { state } = this.#turn;
    const { stack, run, spec } = task;
    const { locks = [], address } = spec;
    const likeness = JSON.stringify([stack, locks, address.endpoint]);
    const id = this.#joinable.get(likeness) ?? "";
    const group = state.get(LOCK_GROUPS, id);
    if (group?.status === "waiting" && group.tasks.length < TASKS_PER_GROUP) {
      state.set(LOCK_GROUPS, id, { ...group, tasks: [...group.tasks, task] });
    } else {
      this.#joinable.set(likeness, task.id);
      state.set(LOCK_GROUPS, task.id, { locks, endpoint: address.endpoint, run, status: "waiting", tasks: [task] });
    }
  }

  #cancel(mail: Cancellation): void {
    const { state } = this.#turn;
    const isCancelled = (task: Task): boolean => task.run === mail.run && !task.restores;
    for (const [id, group] of [...state.all(LOCK_GROUPS)]) {
      // Passed on from here, since it must not overtake a task that was just forwarded.
      if (group.status === "holding") this.#turn.send(endpointActor(group.endpoint), mail);
      if (group.status === "holding" || !group.tasks.some(isCancelled)) continue;
      const tasks = group.tasks.filter((task) => !isCancelled(task));
      if (tasks.length > 0) state.set(LOCK_GROUPS, id, { ...group, tasks });
      else state.delete(LOCK_GROUPS, id);
      for (const { stack, run, item } of group.tasks.filter(isCancelled)) {
        const result: TaskResult = {
          kind: "failed",
          left: "unchanged",
          error: { message: "Cancelled.", code: CANCELLED },
        };
        this.#turn.send(stackActor(stack), { kind: "result", run, item, timeline: [], result });
      }
    }
  }
}
