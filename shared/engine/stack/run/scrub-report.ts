// An endpoint knows only the secrets of the resource in hand, so the stack scrubs a report before it keeps any of it.
import type { Verdict } from "../../../model/plan.ts";
import { scrubDiff, scrubFailure, scrubOutput, type Scrubbers } from "../../../planning/secrets/scrubbed.ts";
import type { Report, Result } from "../../endpoint/task.ts";

export function scrubReport(report: Report, scrubbers: Scrubbers): Report {
  if (report.kind === "result") return { ...report, result: scrubResult(report.result, scrubbers) };
  const { waiting } = report;
  return waiting ? { ...report, waiting: { ...waiting, reason: scrubbers.all.clean(waiting.reason) } } : report;
}

function scrubResult(result: Result, scrubbers: Scrubbers): Result {
  const { verdict, applied, error, notes } = result;
  const { all, given } = scrubbers;
  return {
    ...result,
    verdict: verdict && scrubVerdict(verdict, scrubbers),
    applied: applied && { ...applied, output: scrubOutput(applied.output, applied.spec.address, all) },
    error: error && scrubFailure(error, all),
    notes: notes?.map(given.clean),
  };
}

function scrubVerdict(verdict: Verdict, scrubbers: Scrubbers): Verdict {
  // Why it could not be read is in the service's words.
  if (verdict.action === "unknown") return { ...verdict, reason: scrubbers.all.clean(verdict.reason) };
  return scrubDiff(verdict, scrubbers);
}
