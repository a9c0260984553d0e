import { formatPath, type Path } from "./json.ts";

/** One thing wrong with a user's input, and where. */
export interface InputProblem {
  /** From the root of the stack or message. */
  path: Path;
  message: string;
  file?: string;
  line?: number;
  column?: number;
}

/** Notes a problem and returns. One that many instances share is listed for the first `instance` only. */
export type ReportProblem = (path: Path, message: string, instance?: string) => void;

export function describeProblem({ path, message, file, line, column }: InputProblem): string {
  const position = [file ?? (line === undefined ? undefined : "line"), line, column].filter((p) => p !== undefined);
  return [position.join(":"), formatPath(path), message].filter((part) => part !== "").join(": ");
}

/** Input that will never work as it is, so it is not retried. Lists every problem found. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly problems: InputProblem[];

  constructor(problems: InputProblem[]) {
    super(problems.map(describeProblem).join("\n"));
    this.problems = problems;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
