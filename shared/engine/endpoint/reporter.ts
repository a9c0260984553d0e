import { collection } from "../../storage/state.ts";
import { ACTORS, type Turn } from "../runtime/behaviour.ts";
import type { Report, Task } from "./task.ts";

const HELD = collection<{ stack: string; report: Report }>("report");
const LONGEST_HOLD_MS = 250;
const WORTH_A_LETTER = 100;

/** Each letter costs its stack a turn, so while results trickle in, as they do under a lock, they go out together. */
export class Reporter {
  readonly #turn: Turn;
  #sentAt = 0;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** Takes the place of an earlier report about the same task that has not gone out. */
  add({ id, stack }: Task, report: Report): void {
    this.#turn.state.set(HELD, id, { stack, report });
  }

  flush(moreIsComing: boolean): void {
    const { state } = this.#turn;
    const held = [...state.all(HELD)];
    const recently = Date.now() - this.#sentAt < LONGEST_HOLD_MS;
    if (held.length === 0 || (moreIsComing && recently && held.length < WORTH_A_LETTER)) return;
    this.#sentAt = Date.now();
    for (const [id, { stack, report }] of held) {
      this.#turn.send(ACTORS.stack(stack), report);
      state.delete(HELD, id);
    }
  }
}
