// One found resource as the arguments of a declaration, with its secrets taken out.
import { formatPath, startsWith, valueAt, type JsonObject, type Path } from "../../shared/core/json.ts";
import { replaced } from "../../shared/core/field-patterns.ts";
import { literal } from "../../shared/language/literal.ts";
import { maskedPaths } from "../../shared/language/masks.ts";
import { filled, type FoundResource } from "./found.ts";

/** Gives the name of the sensitive value that will fill a place, or undefined to leave the place to the service. */
export type SecretSource = (path: Path) => string | undefined;

/** The outermost of the places, each widened until it can be taken out without disturbing what is around it. */
function removable(paths: Path[], body: JsonObject): Path[] {
  const widened = paths.flatMap((path) => {
    // Nothing can be put inside text, and taking an item out of a list would move the others.
    const opaque = path.findIndex((_, length) => {
      const holder = valueAt(body, path.slice(0, length));
      return holder != null && typeof holder !== "object";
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

export function declarationOf(found: FoundResource, secretSource: SecretSource): JsonObject {
  const { type, parent_id, name, label, settings } = found;
  const secrets = removable([...found.secretPaths, ...maskedPaths(found.body)], found.body);
  const ignored = removable(found.ignoredPaths, found.body);
  const without = (body: JsonObject, path: Path): JsonObject =>
    valueAt(body, path) === undefined ? body : replaced(body, path, undefined);
  let body = [...secrets, ...ignored].reduce(without, found.body);
  const valueNames = new Map<string, string>();
  for (const path of secrets) {
    const valueName = canFill(found.body, path) ? secretSource(path) : undefined;
    if (valueName === undefined) ignored.push(path);
    else {
      body = replaced(body, path, null);
      valueNames.set(JSON.stringify(path), valueName);
    }
  }
  return {
    ...(literal(filled({ type, parent_id, name, label })) as JsonObject),
    body: literal(body, (path) => valueNames.get(JSON.stringify(path))),
    ...(literal(settings) as JsonObject),
    ...filled({ lifecycle: filled({ ignore_changes: literal(ignored.map(formatPath)) }) }),
  };
}
