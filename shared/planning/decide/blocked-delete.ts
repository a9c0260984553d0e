import { isObject, member, type Json, type JsonObject } from "../../core/json.ts";
import { isEmpty } from "../compare/values.ts";

/** A merge patch, except that an empty map empties its member where RFC 7396 would leave it as it is. */
export function applyUnblockingUpdate(body: JsonObject, update: JsonObject): JsonObject {
  const patched = new Map<string, Json>(Object.entries(body));
  for (const [key, value] of Object.entries(update)) {
    const current = member(body, key);
    if (value === null) patched.delete(key);
    else if (!isObject(value) || isEmpty(value)) patched.set(key, value);
    else patched.set(key, applyUnblockingUpdate(isObject(current) ? current : {}, value));
  }
  return Object.fromEntries(patched);
}
