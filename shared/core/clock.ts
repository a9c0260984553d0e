import { setTimeout as delay } from "node:timers/promises";

/** The engine's only source of time and chance, so that a test can supply its own. */
export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Returns the function that calls it off. */
  after(ms: number, work: () => void): () => void;
  /** From 0 up to 1, for spreading out retries. */
  random(): number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => delay(ms),
  after(ms, work) {
    const timer = setTimeout(work, ms);
    return () => clearTimeout(timer);
  },
  random: () => Math.random(),
};

/** Waits for `work`, but no longer than `ms`. */
export async function atMost(clock: Clock, ms: number, work: Promise<unknown>): Promise<void> {
  let callOff = (): void => undefined;
  const timeUp = new Promise<void>((resolve) => (callOff = clock.after(ms, resolve)));
  try {
    await Promise.race([work, timeUp]);
  } finally {
    callOff();
  }
}
