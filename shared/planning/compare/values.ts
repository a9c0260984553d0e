import { isObject, member, type Json } from "../../core/json.ts";

/** Missing, null, or a string, list or map with nothing in it. */
export function isEmpty(value: Json | undefined): boolean {
  if (value === undefined || value === null || value === "") return true;
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) && Object.keys(value).length === 0;
}

/** Empty, or a map of nothing but such members, as editors add when they save a document. */
export function isHollow(value: Json | undefined): boolean {
  return isObject(value) ? Object.values(value).every(isHollow) : isEmpty(value);
}

/** What services return in place of a secret. One or two asterisks are more likely a real wildcard. */
export function isMask(value: Json | undefined): boolean {
  return typeof value === "string" && /^(?:\*{3,}|<redacted>)$/i.test(value);
}

export function isScalar(value: Json | undefined): boolean {
  return typeof value !== "object" || value === null;
}

export function nameOf(item: Json | undefined): string | undefined {
  const name = member(item, "name");
  return typeof name === "string" ? name : undefined;
}

/** Whether every item has a name of its own. */
export function isNamed(list: Json[]): boolean {
  const names = new Set(list.map(nameOf));
  return names.size === list.length && !names.has(undefined);
}

/** The members of a map or the items of a list; nothing for a scalar. */
export function childrenOf(value: Json | undefined): [string | number, Json][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value) : [];
}
