// One found resource as the arguments of a declaration, with its secrets taken out.
import {
  formatPath,
  isObject,
  startsWith,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from "../../shared/core/json.ts";
import { replaced } from "../../shared/services/field-patterns.ts";
import { directiveOf } from "../../shared/stack/expressions/template.ts";
import { filled, type Found } from "./found.ts";

/** Gives the name of the sensitive value that will fill a place, or undefined to leave the place to the service. */
export type SecretSource = (path: Path) => string | undefined;

/** Spells data so that nothing in it is taken for an expression or a directive. */
function literal(value: Json): Json {
  if (typeof value === "string") return value.replaceAll("${{", () => "$${{");
  if (Array.isArray(value)) return value.map(literal);
  if (!isObject(value)) return value;
  if (directiveOf(value) !== undefined) return { $literal: value };
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [literal(key) as string, literal(inner)]));
}

/** The outermost of the places, each widened until it can be taken out without disturbing what is around it. */
function removable(paths: Path[], body: JsonObject): Path[] {
  const widened = paths.flatMap((path) => {
    // Nothing can be put inside text or inside a `$literal`, and taking an item out of a list would move the others.
    const opaque = path.findIndex((_, length) => {
      const holder = valueAt(body, path.slice(0, length));
      return isObject(holder) ? directiveOf(holder) !== undefined : holder != null && !Array.isArray(holder);
    });
    const place = opaque < 0 ? path : path.slice(0, opaque);
    const kept = place.slice(0, place.findLastIndex((step) => typeof step === "string") + 1);
    return kept.length > 0 ? [kept] : Object.keys(body).map((key) => [key]);
  });
  const outermost: Path[] = [];
  for (const path of widened.sort((a, b) => a.length - b.length)) {
    if (!outermost.some((outer) => startsWith(path, outer))) outermost.push(path);
  }
  return outermost;
}

/** A place under a list that the body does not have cannot be made, only left alone. */
function canFill(body: JsonObject, path: Path): boolean {
  return path.every((step, i) => typeof step === "string" || valueAt(body, path.slice(0, i + 1)) !== undefined);
}

export function declarationOf(found: Found, secretSource: SecretSource): JsonObject {
  const { type, parent_id, name, label, settings } = found;
  const secrets = removable(found.secretPaths, found.body);
  const ignored = removable(found.ignoredPaths, found.body);
  const without = (body: JsonObject, path: Path): JsonObject =>
    valueAt(body, path) === undefined ? body : replaced(body, path, undefined);
  let body = literal([...secrets, ...ignored].reduce(without, found.body)) as JsonObject;
  for (const path of secrets) {
    const value = canFill(found.body, path) && directiveOf(body) === undefined ? secretSource(path) : undefined;
    if (value === undefined) ignored.push(path);
    else body = replaced(body, literal(path) as Path, `\${{ values.${value} }}`);
  }
  return {
    ...(literal(filled({ type, parent_id, name, label })) as JsonObject),
    body,
    ...(literal(settings) as JsonObject),
    ...filled({ lifecycle: filled({ ignore_changes: literal(ignored.map(formatPath)) }) }),
  };
}
