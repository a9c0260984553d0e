import type { Clock } from "../../core/clock.ts";
import { collection } from "../../storage/state.ts";
import { stackActor } from "../mail.ts";
import type { Turn } from "../runtime/behaviour.ts";
import type { Task, TaskReport } from "./task.ts";

export interface UnsentReport {
  stack: string;
  report: TaskReport;
}

const UNSENT = collection<UnsentReport>("report");
const LONGEST_HOLD_MS = 250;
const WORTH_A_LETTER = 100;

/** Mails tasks' results to their stacks. Each mailing wakes a stack, so results that trickle in are held and sent together. */
export class Reporter {
  readonly #turn: Turn;
  readonly #clock: Clock;
  #sentAt = 0;

  constructor(turn: Turn, clock: Clock) {
    this.#turn = turn;
    this.#clock = clock;
  }

  /** Takes the place of an earlier report about the same task that has not gone out. */
  add({ id, stack }: Task, report: TaskReport): void {
    this.#turn.state.set(UNSENT, id, { stack, report });
  }

  flush(moreIsComing: boolean): void {
    const { state } = this.#turn;
    const unsent = [...state.all(UNSENT)];
    const recently = this.#clock.now() - this.#sentAt < LONGEST_HOLD_MS;
    if (unsent.length === 0 || (moreIsComing && recently && unsent.length < WORTH_A_LETTER)) return;
    this.#sentAt = this.#clock.now();
    for (const [id, { stack, report }] of unsent) {
      this.#turn.send(stackActor(stack), report);
      state.delete(UNSENT, id);
    }
  }
}
