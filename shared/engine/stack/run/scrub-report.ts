// An endpoint knows only the secrets of the resource in hand, so the stack scrubs a report before it keeps any of it.
import type { Verdict } from "../../../model/plan.ts";
import type { Applied } from "../../../planning/decide/applied.ts";
import { scrubDiff, scrubFailure, scrubOutput, type Scrubbers } from "../../../planning/secrets/scrubbed.ts";
import type { TaskReport, TaskResult } from "../../endpoint/task.ts";

export function scrubReport(report: TaskReport, scrubbers: Scrubbers): TaskReport {
  if (report.kind === "result") return { ...report, result: scrubResult(report.result, scrubbers) };
  return { ...report, waiting: { ...report.waiting, reason: scrubbers.all.clean(report.waiting.reason) } };
}

function scrubResult(result: TaskResult, scrubbers: Scrubbers): TaskResult {
  if (result.kind === "removed" || result.kind === "done") return result;
  const { all, given } = scrubbers;
  const verdict = result.verdict && scrubVerdict(result.verdict, scrubbers);
  const scrubApplied = (applied: Applied): Applied => ({
    ...applied,
    unmended: applied.unmended && scrubDiff(applied.unmended, scrubbers),
    output: scrubOutput(applied.output, applied.spec.address, all),
  });
  switch (result.kind) {
    case "obstructed":
      return { ...result, verdict };
    case "converged":
      return { ...result, verdict, applied: scrubApplied(result.applied), notes: result.notes?.map(given.clean) };
    case "failed":
      return {
        ...result,
        verdict,
        applied: result.applied && scrubApplied(result.applied),
        error: scrubFailure(result.error, all),
      };
  }
}

function scrubVerdict(verdict: Verdict, scrubbers: Scrubbers): Verdict {
  // Why it could not be read is in the service's words.
  if (verdict.action === "unknown") return { ...verdict, reason: scrubbers.all.clean(verdict.reason) };
  return scrubDiff(verdict, scrubbers);
}
