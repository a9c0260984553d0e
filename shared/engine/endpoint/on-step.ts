// What follows from a write, delete or poll that the service did not refuse.
import { backOff } from "../../core/time.ts";
import type { DriverAnswer as DriverProgress } from "../../model/driver.ts";
import { begin, end, endInFailure, enter, wait } from "./moves.ts";
import { afterDelete, afterWrite } from "./on-read.ts";
import type { Outcome, Progress, Situation } from "./task.ts";

export function onStep(situation: Situation, before: Progress, step: DriverProgress): Outcome {
  const remoteId = (step.kind === "prepared" ? undefined : step.remoteId) ?? before.remoteId;
  const progress = {
    ...before,
    remoteId,
    troubledSince: undefined,
    deniedSince: undefined,
    touched: before.touched ?? !before.watching,
  };
  if (step.kind === "pending") {
    const attempts = progress.phase === "poll" ? progress.attempts : 0;
    const polling = { ...progress, operation: step.operation, attempts };
    const pause = step.retryAfterMs ?? backOff(attempts);
    return wait(situation, polling, "poll", pause, "The service is still working on it");
  }
  if (progress.watching) return enter(situation, progress, "check", { watching: undefined, operation: undefined });
  if (step.kind === "prepared") return begin(situation, progress, "check", { prepared: true });

  switch (progress.stage) {
    case "clear":
    case "remove":
      return afterDelete(situation, progress);
    case "unblock":
      return begin(situation, progress, "check", { stage: "remove", live: undefined });
    case "restore":
    case "finish": {
      if (progress.failure === undefined) return begin(situation, progress, "readback", { stage: "write" });
      const undone = progress.stage === "restore" ? " The update of when_delete_blocked was undone." : "";
      return endInFailure(situation, progress, { ...progress.failure, message: progress.failure.message + undone });
    }
    case "refresh":
      return end(progress, {});
    default:
      return afterWrite(situation, progress, { version: step.version, once: step.once }, step.live);
  }
}
