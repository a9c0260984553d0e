// `for_each` and `enabled`: which instances a block stands for.
import type { Json, JsonObject } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import { SHAPING } from "../arguments.ts";
import { attempt, render } from "../expressions/template.ts";
import { ExpressionError, flatten, kindOf, Secret, UNKNOWN, type Value } from "../expressions/value.ts";
import { LIMITS } from "../limits.ts";
import { within } from "../report.ts";
import { ReadLog, type InputResolver } from "../resolve/inputs.ts";
import { readArgument } from "../resolve/read-arguments.ts";

const SECRET_KEYS =
  "its keys would be secret, but they are shown in plans; loop over the names and fetch each secret with lookup()";

/** Texts and numbers are their own keys. Other items go by position. */
function entriesOf(collection: Value): [string, Value][] {
  if (collection instanceof Secret) throw new ExpressionError(SECRET_KEYS);
  if (collection === UNKNOWN) return [];
  if (typeof collection !== "object" || collection === null) {
    const hint = typeof collection === "string" ? "; an expression goes in ${{ … }}" : "";
    throw new ExpressionError(`must be a map or a list, not ${kindOf(collection)}${hint}`);
  }
  if (!Array.isArray(collection)) return Object.entries(collection);
  if (collection.some((item) => item instanceof Secret)) throw new ExpressionError(SECRET_KEYS);
  const keys = collection.every((item) => typeof item === "string" || typeof item === "number")
    ? collection
    : undefined;
  const entries = collection.map((item, index): [string, Value] => [String(keys?.[index] ?? index), item]);
  const seen = new Set<string>();
  for (const [key] of entries) {
    if (seen.has(key)) throw new ExpressionError(`has ${JSON.stringify(key)} twice`);
    seen.add(key);
  }
  return entries;
}

/** Undefined when `for_each` is wrong. */
export function membersOf(
  forEach: Json,
  inputs: InputResolver,
  reportProblem: ReportProblem,
): [string, Value][] | undefined {
  const readLog = new ReadLog();
  const collection = render(forEach, inputs.reader(readLog), reportProblem);
  const entries = attempt(() => {
    if (collection === UNKNOWN && readLog.awaitedReads > 0) throw new ExpressionError(SECRET_KEYS);
    const found = entriesOf(collection);
    if (found.length > LIMITS.resources) throw new ExpressionError(TOO_MANY);
    if (found.some(([key]) => key.length > 2000)) throw new ExpressionError("a key is longer than 2000 characters");
    if (readLog.needs.size === 0 || flatten(collection, inputs.budget).unknownPaths.length === 0) return found;
    throw new ExpressionError("must be known before apply, so it cannot use resources or data");
  }, reportProblem);
  return entries === UNKNOWN || collection === UNKNOWN ? undefined : entries;
}

export const TOO_MANY = `a stack may have at most ${LIMITS.resources} resources and lookups`;

/** Null would be a slip that removes resources or keeps them by surprise, so only true and false will do. */
export function isEnabled(
  { enabled }: JsonObject,
  inputs: InputResolver,
  each: Value | undefined,
  reportProblem: ReportProblem,
): boolean {
  if (enabled === undefined) return true;
  const reading = readArgument(
    SHAPING.enabled,
    enabled,
    inputs.reader(new ReadLog(), each),
    within(reportProblem, "enabled"),
  );
  if (reading === undefined) reportProblem(["enabled"], "must be true or false, not null");
  return reading?.json !== false;
}
