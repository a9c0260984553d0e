import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import type { Scope, Stack, StackOutput } from "../../model/stack.ts";
import { attempt, render } from "../expressions/template.ts";
import { flatten, UNKNOWN } from "../expressions/value.ts";
import { reopen } from "./closure.ts";
import { ReadLog, type Closure, type InputResolver } from "./inputs.ts";
import { orInvalid } from "./source.ts";

interface OutputSource extends Closure {
  template: Json;
  sensitive?: true;
}

/** Terraform's `{value, sensitive}`. Any other map is the output's value itself. */
function isLongForm(output: Json): output is { value: Json; sensitive: boolean } {
  if (!isObject(output) || typeof output.sensitive !== "boolean" || output.value === undefined) return false;
  return Object.keys(output).every((key) => ["value", "sensitive", "description"].includes(key));
}

export function compileOutput(output: Json, inputs: InputResolver, reportProblem: ReportProblem): JsonObject {
  const { value: template, sensitive } = isLongForm(output) ? output : { value: output, sensitive: false };
  const readLog = new ReadLog();
  render(template, inputs.reader(readLog), reportProblem);
  const closure = attempt(() => inputs.close(readLog), reportProblem);
  if (closure === UNKNOWN) return {};
  const source: OutputSource = { ...closure, template, ...(sensitive && { sensitive }) };
  return source as unknown as JsonObject;
}

function evaluateOutput(source: OutputSource, scope: Scope, holdsSecret: (value: Json) => boolean): StackOutput {
  return orInvalid((reportProblem): StackOutput => {
    const environment = reopen(source, scope);
    const flat = attempt(
      () => flatten(render(source.template, environment, reportProblem), environment.budget),
      reportProblem,
    );
    if (flat === UNKNOWN || flat.unknownPaths.length > 0) return { kind: "unknown" };
    const sensitive = source.sensitive ?? (flat.secretPaths.length > 0 || holdsSecret(flat.json));
    return { kind: "known", value: flat.json, sensitive };
  });
}

/** `holdsSecret` finds a copy of a secret, which bears no mark. */
export function evaluateOutputs(
  outputs: Stack["outputs"],
  scope: Scope,
  holdsSecret: (value: Json) => boolean = () => false,
): Record<string, StackOutput> {
  return Object.fromEntries(
    Object.entries(outputs).map(([name, source]) => [
      name,
      evaluateOutput(source as unknown as OutputSource, scope, holdsSecret),
    ]),
  );
}
