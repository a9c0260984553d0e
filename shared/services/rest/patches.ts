// What an update sends, given what differs.
import { isObject, valueAt, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { Difference } from "../../model/driver.ts";
import { replaced } from "../../core/field-patterns.ts";

export function touches(differences: Difference[], ...members: string[]): boolean {
  return differences.some(({ path }) => path.length === 0 || members.includes(String(path[0])));
}

/** The places to set or remove: a list goes whole, and so does a map that the service does not have yet. */
function changedPlaces(live: JsonObject, differences: Difference[]): Path[] {
  const places = differences.map(({ path }) => {
    const end = path.findIndex((_, i) => !isObject(valueAt(live, path.slice(0, i))));
    return end === -1 ? path : path.slice(0, end);
  });
  return [...new Map(places.map((path) => [JSON.stringify(path), path])).values()];
}

/** RFC 7396: the whole body, with null for what is no longer wanted. */
export function mergePatchFor(body: JsonObject, live: JsonObject, differences: Difference[]): JsonObject {
  return changedPlaces(live, differences)
    .filter((path) => valueAt(body, path) === undefined)
    .reduce((patch, path) => replaced(patch, path, null), body);
}

/** RFC 6902. */
export function jsonPatchFor(body: JsonObject, live: JsonObject, differences: Difference[]): Json[] {
  return changedPlaces(live, differences).flatMap((place): Json[] => {
    const path = place.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
    const value = valueAt(body, place) ?? undefined;
    const exists = valueAt(live, place) !== undefined;
    if (value === undefined) return exists ? [{ op: "remove", path }] : [];
    return [{ op: exists ? "replace" : "add", path, value }];
  });
}
