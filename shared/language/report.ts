import type { Path } from "../core/json.ts";
import { InputError, type InputProblem, type ReportProblem } from "../core/problems.ts";
import { LIMITS, OverBudget } from "./limits.ts";

/** Returns what the work returns, unless it reports problems: then every problem is thrown in one `InputError`. */
export function reporting<T>(work: (reportProblem: ReportProblem) => T): T {
  const problems: InputProblem[] = [];
  const seen = new Set<string>();

  const reportProblem: ReportProblem = (path, message, instance) => {
    const identity = JSON.stringify([path, message]);
    if (seen.has(identity)) return;
    seen.add(identity);
    problems.push({ path: [...path], message: instance === undefined ? message : `${message} (in ${instance})` });
    if (problems.length < LIMITS.problems) return;
    throw new InputError([...problems, { path: [], message: `stopped after ${LIMITS.problems} problems` }]);
  };

  try {
    const result = work(reportProblem);
    if (problems.length === 0) return result;
  } catch (error) {
    if (!(error instanceof OverBudget && error.placed && problems.length > 0)) throw error;
  }
  throw new InputError(problems);
}

export function within(reportProblem: ReportProblem, ...prefix: Path): ReportProblem {
  return (path, message) => reportProblem([...prefix, ...path], message);
}
