// Search hides secrets on read and replaces the whole definition on write, so a careless update erases them.
import { findAll, replaced, type PathPattern } from "../../core/field-patterns.ts";
import type { Json, JsonObject, Path } from "../../core/json.ts";

export const REDACTED = "<redacted>";
export const UNCHANGED = "<unchanged>";

const WEB_ADDRESS = ["**", "uri"];
/** Elsewhere `key` is no secret: it marks an index's key field. */
const MACHINE_LEARNING_KEYS = [
  ["**", "amlParameters", "key"],
  ["skills", "*", "key"],
];

/** The key to a skill's or vectorizer's address stands beside it, or in it, as that of an Azure function does. */
export function keyedAddresses(body: JsonObject): { secret: PathPattern[] } {
  const hasKey = (uri: Json): boolean => typeof uri === "string" && /[?&](code|sig|[\w-]*(key|token))=/i.test(uri);
  const isKeyed = findAll(body, WEB_ADDRESS).some(({ value }) => hasKey(value));
  return { secret: isKeyed ? [...MACHINE_LEARNING_KEYS, WEB_ADDRESS] : MACHINE_LEARNING_KEYS };
}

/** In an address only the key is hidden: `?code=<redacted>`. */
export function redactedIn(body: JsonObject, secrets: PathPattern[]): Path[] {
  return [...secrets, ...MACHINE_LEARNING_KEYS, WEB_ADDRESS]
    .flatMap((pattern) => findAll(body, pattern))
    .flatMap(({ path, value }) => (typeof value === "string" && value.includes(REDACTED) ? [path] : []));
}

/** Asks the service to keep each secret that is given as it was read. */
export function withSecretsKept(body: JsonObject, secrets: PathPattern[]): JsonObject {
  return redactedIn(body, secrets).reduce((sent, path) => replaced(sent, path, UNCHANGED), body);
}
