// A queue gives its messages' times in whole seconds. Within one second, only an empty queue shows what came first.
import type { Clock } from "../../core/clock.ts";
import { SECOND } from "../../core/time.ts";

export function wholeSecond(time: number): number {
  return time - (time % SECOND);
}

/** So that whatever the caller sends next gets a later time. */
export async function outlastSecond(clock: Clock, second: number): Promise<void> {
  const left = second + SECOND - clock.now();
  if (left > 0) await clock.sleep(Math.min(left, SECOND) + 1);
}
