import type { Path } from "../core/json.ts";
import { InputError, type InputProblem } from "../core/problems.ts";
import { LIMITS, OverBudget } from "./limits.ts";

/** Notes a problem and returns. One that many instances share is listed for the first `instance` only. */
export type Complain = (path: Path, message: string, instance?: string) => void;

/** Returns what the work returns, unless it complains: then every problem is thrown in one `InputError`. */
export function reporting<T>(work: (complain: Complain) => T): T {
  const problems: InputProblem[] = [];
  const seen = new Set<string>();

  const complain: Complain = (path, message, instance) => {
    const identity = JSON.stringify([path, message]);
    if (seen.has(identity)) return;
    seen.add(identity);
    problems.push({ path: [...path], message: instance === undefined ? message : `${message} (in ${instance})` });
    if (problems.length < LIMITS.problems) return;
    throw new InputError([...problems, { path: [], message: `stopped after ${LIMITS.problems} problems` }]);
  };

  try {
    const result = work(complain);
    if (problems.length === 0) return result;
  } catch (error) {
    if (!(error instanceof OverBudget && error.placed && problems.length > 0)) throw error;
  }
  throw new InputError(problems);
}

export function within(complain: Complain, ...prefix: Path): Complain {
  return (path, message) => complain([...prefix, ...path], message);
}
