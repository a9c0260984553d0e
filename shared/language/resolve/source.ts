import type { JsonObject } from "../../core/json.ts";
import { describeProblem, InputError, type ReportProblem } from "../../core/problems.ts";
import type { Declaration } from "../../model/stack.ts";
import type { Condition } from "../arguments.ts";
import { reporting } from "../report.ts";
import type { Closure } from "./inputs.ts";

/** `Declaration.source`. It is stored, so a change of shape needs a new format version. */
export interface DeclarationSource extends Closure {
  /** With defaults merged in. Left out when the declaration has its `spec`. */
  arguments?: JsonObject;
  precondition?: Condition[];
  postcondition?: Condition[];
}

export function sourceOf({ source }: Declaration): DeclarationSource | undefined {
  return source as DeclarationSource | undefined;
}

/** After compiling, problems are one resource's failure rather than bad input, so they become one message. */
export function orInvalid<T>(work: (reportProblem: ReportProblem) => T): T | { kind: "invalid"; message: string } {
  try {
    return reporting(work);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { kind: "invalid", message: error.problems.map(describeProblem).join("; ") };
  }
}
