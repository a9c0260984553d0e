import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { reopen } from "./closure.ts";
import { attempt, render } from "../expressions/template.ts";
import { settle, UNKNOWN } from "../expressions/value.ts";
import { Trace, type Closure, type Inputs } from "./inputs.ts";
import type { Scope, Stack, StackOutput } from "../../model/stack.ts";
import type { Complain } from "../report.ts";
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

export function compileOutput(output: Json, inputs: Inputs, complain: Complain): JsonObject {
  const { value: template, sensitive } = isLongForm(output) ? output : { value: output, sensitive: false };
  const trace = new Trace();
  render(template, inputs.reader(trace), complain);
  const closure = attempt(() => inputs.close(trace), complain);
  if (closure === UNKNOWN) return {};
  const source: OutputSource = { ...closure, template, ...(sensitive && { sensitive }) };
  return source as unknown as JsonObject;
}

function evaluateOutput(source: OutputSource, scope: Scope, holdsSecret: (value: Json) => boolean): StackOutput {
  return orInvalid((complain): StackOutput => {
    const environment = reopen(source, scope);
    const settled = attempt(() => settle(render(source.template, environment, complain), environment.budget), complain);
    if (settled === UNKNOWN || settled.unknownPaths.length > 0) return { kind: "unknown" };
    const sensitive = source.sensitive ?? (settled.secretPaths.length > 0 || holdsSecret(settled.json));
    return { kind: "known", value: settled.json, sensitive };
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
