import { signal } from "@preact/signals";
import type { VNode } from "preact";
import type { RunSummary } from "../../shared/model/run.ts";
import { formatDuration, formatMoment, formatRelative } from "../model/format.ts";

const tick = signal(Date.now());
setInterval(() => (tick.value = Date.now()), 1000);

/** The time; a component that asks for it is drawn again every second. */
export function now(): number {
  return Math.max(Date.now(), tick.value);
}

export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={formatMoment(at)}>
      {formatRelative(Date.parse(at) - now())}
    </time>
  );
}

/** How long a run has taken, so far if it is not over. */
export function elapsedMs({ created_at, ended_at }: RunSummary): number {
  return (ended_at === undefined ? now() : Date.parse(ended_at)) - Date.parse(created_at);
}

export function Elapsed({ run }: { run: RunSummary }): VNode {
  return <>{formatDuration(elapsedMs(run))}</>;
}
