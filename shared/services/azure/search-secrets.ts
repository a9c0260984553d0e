// Search hides secrets on read and replaces the whole definition on write, so a careless update erases them.
import { findAll, replaced, textOf, type PathPattern } from "../../core/field-patterns.ts";
import { isObject, member, sameJson, valueAt, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { WriteRequest } from "../../model/driver.ts";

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

/** Where a place of the live body lies in the declared one, whose lists may be in another order. */
function counterpart([step, ...rest]: Path, live: Json | undefined, declared: Json | undefined): Path | undefined {
  if (step === undefined) return [];
  let own = step;
  if (Array.isArray(declared)) {
    const name = textOf(member(live, step), ["name"]);
    own = declared.findIndex((item, i) => (textOf(item, ["name"]) ?? (i === step && name)) === name);
  } else if (!isObject(declared) || member(declared, "@odata.type") !== member(live, "@odata.type")) return undefined;
  const inner = own === -1 ? undefined : counterpart(rest, member(live, step), member(declared, own));
  return inner && [own, ...inner];
}

/** Asks the service to keep each secret that is given as it was read, or that nobody declared or took away. */
export function withSecretsKept({ body, live, differences }: WriteRequest, secrets: PathPattern[]): JsonObject {
  if (live.state !== "present") return body;
  const undeclared = redactedIn(live.body, secrets).flatMap((hidden) => {
    const path = counterpart(hidden, live.body, body);
    if (!path || valueAt(body, path) !== undefined) return [];
    return differences.some((difference) => sameJson(difference.path, path)) ? [] : [path];
  });
  return [...redactedIn(body, secrets), ...undeclared].reduce((sent, path) => replaced(sent, path, UNCHANGED), body);
}
