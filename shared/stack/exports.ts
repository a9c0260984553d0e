import type { JsonObject, Path } from "../core/json.ts";
import { InputError } from "../core/problems.ts";
import { evaluate, over } from "./expressions/evaluate.ts";
import { parseBare } from "./expressions/syntax.ts";
import {
  conceal,
  ExpressionError,
  isMap,
  mapOf,
  mark,
  overlay,
  settle,
  walk,
  type Value,
} from "./expressions/value.ts";
import { Budget, LIMITS } from "./limits.ts";
import type { Output, Spec } from "./model.ts";
import { parsePath } from "./paths.ts";

/** Shorter secrets turn up inside ids and dates by chance, so they count only as a whole string. */
const SHORTEST_ECHO = 4;

/** A service may return a secret in another place than the one where it was sent. */
function concealEchoes(value: Value, secrets: string[]): Value {
  if (typeof value === "string") {
    const echoes = (secret: string): boolean =>
      secret.length < SHORTEST_ECHO ? value === secret : value.includes(secret);
    return secrets.some(echoes) ? conceal(value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => concealEchoes(item, secrets));
  return isMap(value) ? mapOf(Object.entries(value).map(([key, item]) => [key, concealEchoes(item, secrets)])) : value;
}

function pick(answer: Value, written: string): Value {
  const path = written === "*" ? [] : (parsePath(written) ?? []);
  const found = walk(answer, path);
  return found === undefined ? {} : path.reduceRight<Value>((inner, key) => mapOf([[String(key), inner]]), found);
}

/** The write has happened by now, so an expression that does not fit the answer gives null rather than a failure. */
function orElse<T>(work: () => T, fallback: T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof ExpressionError || error instanceof InputError) return fallback;
    throw error;
  }
}

/** Applies `response_export_values`. The spec's own secrets count beside `secretPaths`, which are in the answer. */
export function exportOutput(spec: Spec, answer: JsonObject, secretPaths: Path[]): Output {
  const { exports, secretTexts } = spec;
  if (exports === undefined) return { value: {} };
  const budget = new Budget(LIMITS.work / 2);
  const marked = mark(answer, [...secretPaths, ...(spec.secretPaths ?? [])], conceal);
  const source = secretTexts ? concealEchoes(marked, secretTexts) : marked;
  const compute = (expression: string): Value =>
    orElse(() => evaluate(parseBare(expression), over(source, budget)), null);
  const exported = (): Value =>
    Array.isArray(exports)
      ? exports.reduce<Value>((merged, path) => overlay(merged, pick(source, path), budget), {})
      : mapOf(Object.entries(exports).map(([name, expression]) => [name, compute(expression)]));
  const settled = orElse(() => settle(exported(), budget), undefined);
  const value = (settled?.json ?? {}) as JsonObject;
  return settled?.secretPaths.length ? { value, secretPaths: settled.secretPaths } : { value };
}
