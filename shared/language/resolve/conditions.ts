import type { ReportProblem } from "../../core/problems.ts";
import type { ConditionResult, Declaration, Scope, VisibleResource } from "../../model/stack.ts";
import type { Condition } from "../arguments.ts";
import { evaluate, withName, type EvaluationContext } from "../expressions/evaluate.ts";
import { parseBare } from "../expressions/syntax.ts";
import { attempt, renderMessage } from "../expressions/template.ts";
import { ExpressionError, kindOf, Secret, UNKNOWN } from "../expressions/value.ts";
import { expose, reopen } from "./closure.ts";
import { orInvalid, sourceOf } from "./source.ts";

export const PHASES = ["precondition", "postcondition"] as const;
export type ConditionPhase = (typeof PHASES)[number];

function test(condition: string, environment: EvaluationContext): boolean | typeof UNKNOWN {
  const result = evaluate(parseBare(condition), environment);
  const open = result instanceof Secret ? result.value : result;
  if (open === UNKNOWN || typeof open === "boolean") return open;
  throw new ExpressionError(`must be true or false, not ${kindOf(open)}; compare it with something, as in … != null`);
}

/** Every message is rendered, needed or not, so that compiling learns what each one reads. */
export function evaluateConditions(
  conditions: Condition[],
  phase: ConditionPhase,
  environment: EvaluationContext,
  reportProblem: ReportProblem,
): ConditionResult {
  const failures: string[] = [];
  let unknown = false;
  for (const [index, { condition, error_message }] of conditions.entries()) {
    const place = ["lifecycle", phase, index];
    const result = attempt(() => test(condition, environment), reportProblem, [...place, "condition"]);
    const message = attempt(() => renderMessage(error_message, environment), reportProblem, [
      ...place,
      "error_message",
    ]);
    if (result === UNKNOWN) unknown = true;
    else if (!result && message !== UNKNOWN) failures.push(message);
  }
  if (failures.length > 0) return { kind: "fails", message: failures.join("; ") };
  return { kind: unknown ? "unknown" : "holds" };
}

export function checkConditions(
  declaration: Declaration,
  phase: ConditionPhase,
  scope: Scope,
  self?: VisibleResource,
): ConditionResult {
  const source = sourceOf(declaration);
  const conditions = source?.[phase];
  if (source === undefined || conditions === undefined) return { kind: "holds" };
  const environment = withName(reopen(source, scope), "self", expose(self ?? {}, scope));
  const verdict = orInvalid((reportProblem) => evaluateConditions(conditions, phase, environment, reportProblem));
  return verdict.kind === "invalid" ? { kind: "fails", message: verdict.message } : verdict;
}
