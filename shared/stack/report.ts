import type { Path } from "../core/json.ts";
import { InputError, type InputProblem } from "../core/problems.ts";
import { LIMITS } from "./limits.ts";

export type Complain = (path: Path, message: string) => void;

/** Gathers problems so that all are shown at once. One that many instances share is listed for the first. */
export class Report {
  readonly problems: InputProblem[] = [];
  private readonly seen = new Set<string>();

  readonly add = (path: Path, message: string, instance?: string): void => {
    const identity = JSON.stringify([path, message]);
    if (this.seen.has(identity)) return;
    this.seen.add(identity);
    this.problems.push({ path: [...path], message: instance === undefined ? message : `${message} (in ${instance})` });
    if (this.problems.length < LIMITS.problems) return;
    throw new InputError([...this.problems, { path: [], message: `stopped after ${LIMITS.problems} problems` }]);
  };

  throwIfAny(): void {
    if (this.problems.length > 0) throw new InputError(this.problems);
  }
}

export function within(complain: Complain, ...prefix: Path): Complain {
  return (path, message) => complain([...prefix, ...path], message);
}
