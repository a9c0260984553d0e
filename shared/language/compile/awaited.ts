// A plan may be made without its sensitive values. Whoever applies it gives those, and no others.
import { isObject, member, type Json, type JsonObject } from "../../core/json.ts";
import { suggestion } from "../../core/suggestions.ts";
import type { Catalogue } from "../../model/driver.ts";
import type { Stack } from "../../model/stack.ts";
import { reporting } from "../report.ts";
import { isBlank } from "../resolve/blanks.ts";
import { compileStack } from "./compile.ts";

export interface Awaiting {
  names: string[];
  /** The stack as it was written, to be compiled again with them. */
  document: JsonObject;
}

function howToGive(name: string): string {
  return `give it with --var, --var-file or TRIMTAB_VAR_${name}, or in values beside plan_id`;
}

/** Undefined for a plan that awaits nothing. Throws `InputError`, as for any stack that is wrong. */
export function completeStack(
  awaiting: Awaiting | undefined,
  values: Record<string, Json>,
  catalogue: Catalogue,
): Stack | undefined {
  const names = new Set(awaiting?.names);
  reporting((reportProblem) => {
    for (const name of Object.keys(values)) {
      if (names.has(name)) continue;
      reportProblem(["values", name], `is not a sensitive value that the plan lacks${suggestion(name, names)}`);
    }
    for (const name of names) {
      const value = member(values, name);
      if (value != null && !isBlank(value)) continue;
      reportProblem(["values", name], `${name} has no value, and the plan was made without it; ${howToGive(name)}`);
    }
  });
  if (awaiting === undefined) return undefined;
  const { document } = awaiting;
  const planned = isObject(document.values) ? document.values : {};
  return compileStack({ ...document, values: { ...planned, ...values } }, catalogue);
}
