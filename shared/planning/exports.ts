import type { JsonObject, Path } from "../core/json.ts";
import { echoPaths } from "./secrets/mask.ts";
import { Scrubber } from "../core/secrets/scrubber.ts";
import { evaluate, over } from "../language/expressions/evaluate.ts";
import { parseBare } from "../language/expressions/syntax.ts";
import {
  conceal,
  ExpressionError,
  mapOf,
  mark,
  overlay,
  Secret,
  flatten,
  walk,
} from "../language/expressions/value.ts";
import type { FlatValue, Value } from "../language/expressions/value.ts";
import { Budget, OverBudget } from "../language/limits.ts";
import type { Output, Spec } from "../model/stack.ts";
import { parsePath } from "../language/parse/paths.ts";

function pick(answer: Value, written: string): Value {
  const path = written === "*" ? [] : (parsePath(written) ?? []);
  const found = walk(answer, path);
  return found === undefined ? {} : path.reduceRight<Value>((inner, key) => mapOf([[String(key), inner]]), found);
}

function holdsSecret(value: Value | undefined): boolean {
  if (value instanceof Secret) return true;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsSecret);
}

/** The write has happened by now, so what does not fit the answer gives null rather than a failure. */
function flattenOrNothing(work: (budget: Budget) => Value, budget: Budget): FlatValue | undefined {
  try {
    return flatten(work(budget), budget);
  } catch (error) {
    if (error instanceof ExpressionError || error instanceof OverBudget) return undefined;
    throw error;
  }
}

/**
 * A member is secret, as a whole, if its expression could read a secret. That is decided without running it, and such
 * members have a budget apart, so that not even a failure tells the holder of the plan key anything.
 */
function computeMembers(expressions: Record<string, string>, answer: Value): Output {
  const budgets = { open: new Budget(), secret: new Budget() };
  const secretPaths: Path[] = [];
  const members = Object.entries(expressions).map(([name, written]) => {
    const expression = parseBare(written);
    const secret = expression.references.some(({ steps }) => {
      const computed = steps.findIndex((step) => typeof step === "object");
      return holdsSecret(walk(answer, steps.slice(0, computed < 0 ? undefined : computed) as Path));
    });
    if (secret) secretPaths.push([name]);
    const result = flattenOrNothing(
      (budget) => evaluate(expression, over(answer, budget)),
      budgets[secret ? "secret" : "open"],
    );
    return [name, result?.json ?? null] as const;
  });
  return { value: Object.fromEntries(members), secretPaths };
}

function pickPaths(paths: string[], answer: Value): Output {
  const merge = (budget: Budget): Value =>
    paths.reduce<Value>((all, path) => overlay(all, pick(answer, path), budget), {});
  const picked = flattenOrNothing(merge, new Budget());
  return { value: (picked?.json ?? {}) as JsonObject, secretPaths: picked?.secretPaths };
}

/** Applies `response_export_values`. The spec's own secrets count beside `secretPaths`, which are in the answer. */
export function exportOutput(spec: Spec, answer: JsonObject, secretPaths: Path[]): Output {
  const { exports, secretTexts } = spec;
  if (exports === undefined) return { value: {} };
  // A service may return a secret in another place than the one where it was sent.
  const echoes = secretTexts ? echoPaths(answer, new Scrubber("resource", () => secretTexts)) : [];
  const source = mark(answer, [...secretPaths, ...(spec.secretPaths ?? []), ...echoes], conceal);
  const output = Array.isArray(exports) ? pickPaths(exports, source) : computeMembers(exports, source);
  return output.secretPaths?.length ? output : { value: output.value };
}
