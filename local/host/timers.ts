import { Cron } from "croner";
import { withSettings } from "./host-json.ts";
import type { AppFunction } from "./worker.ts";

export interface Timer {
  /** Runs the function now, or once more after the run that is under way. */
  fire(): void;
  stop(): void;
}

/** Follows an NCRONTAB schedule in UTC. An unscheduled timer runs only when fired. */
export function startTimer(target: AppFunction, scheduled: boolean, track: (work: Promise<void>) => void): Timer {
  const schedule = withSettings(target.trigger.schedule ?? "");
  const data = { json: JSON.stringify({ Schedule: { AdjustForDST: true }, ScheduleStatus: null, IsPastDue: false }) };
  let last: Promise<void> = Promise.resolve();

  function run(): Promise<void> {
    // A failure has been logged, and waits for the next occurrence.
    last = last.then(() => target.invoke(data)).then(ignore, ignore);
    track(last);
    return last;
  }

  let cron: Cron;
  try {
    if (!/^\S+(\s+\S+){4,5}$/.test(schedule.trim())) throw new Error("it needs six fields");
    // Unlike cron, NCRONTAB wants both the day of the month and the weekday to match.
    cron = new Cron(schedule.trim(), { utcOffset: 0, domAndDow: true, sloppyRanges: true, protect: true });
  } catch (cause) {
    const expected = "NCRONTAB (second minute hour day month weekday)";
    throw new Error(`The schedule "${schedule}" (${String(target.trigger.schedule)}) is not ${expected}.`, { cause });
  }
  if (scheduled) cron.schedule(run);
  if (scheduled && target.trigger.runOnStartup) void run();
  return { fire: () => void run(), stop: () => cron.stop() };
}

function ignore(): void {}
