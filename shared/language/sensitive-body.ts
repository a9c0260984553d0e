// Lays `sensitive_body` over `body`. Only what it gives becomes secret, so the rest of a map or list stays in view.
import { conceal, isMap, mapOf, Secret, step, UNKNOWN, using } from "./expressions/value.ts";
import type { Value, ValueMap } from "./expressions/value.ts";
import { STEP, type Budget } from "./limits.ts";

/** As RFC 7396, where null removes a member, except that lists of maps are merged item by item, as AzAPI does. */
export function withSensitiveBody(plain: Value | undefined, sensitive: Value, budget: Budget): Value {
  return using(sensitive, (over) => {
    if (isMap(over)) return using(plain ?? null, (base) => mergeMaps(isMap(base) ? base : {}, over, budget));
    if (!Array.isArray(over) || !over.some(mayBeMap)) return conceal(over);
    return using(plain ?? null, (base) => (Array.isArray(base) ? mergeLists(base, over, budget) : conceal(over)));
  });
}

function mayBeMap(item: Value): boolean {
  return item === UNKNOWN || isMap(item instanceof Secret ? item.value : item);
}

function mergeMaps(base: ValueMap, over: ValueMap, budget: Budget): Value {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    if (value === null) merged.delete(key);
    else merged.set(key, withSensitiveBody(merged.get(key), value, budget));
  }
  budget.spend(STEP * (merged.size + 1));
  return mapOf(merged);
}

function nameOf(item: Value): string | typeof UNKNOWN | undefined {
  const name = step(item, "name");
  const open = name instanceof Secret ? name.value : name;
  return typeof open === "string" || open === UNKNOWN ? open : undefined;
}

/** By name where there are names, or else by position in lists of one length. Any other list replaces the plain one. */
function mergeLists(base: Value[], over: Value[], budget: Budget): Value {
  budget.spend(STEP * (base.length + over.length));
  const baseNames = base.map(nameOf);
  const overNames = over.map(nameOf);
  if (baseNames.includes(UNKNOWN) || overNames.includes(UNKNOWN)) return UNKNOWN;

  const named = !overNames.includes(undefined) && baseNames.some((name) => name !== undefined);
  if (!named && base.length !== over.length) return conceal(over);
  const positions = new Map(baseNames.map((name, i) => [name, i]));
  const merged = [...base];
  for (const [i, item] of over.entries()) {
    const at = named ? positions.get(overNames[i]) : i;
    if (at === undefined) merged.push(conceal(item));
    else merged[at] = withSensitiveBody(merged[at], baseNames[at] === overNames[i] ? withoutName(item) : item, budget);
  }
  return merged;
}

/** A name that both lists give only says which item is meant, and is no secret. */
function withoutName(item: Value): Value {
  return isMap(item) && typeof item.name === "string"
    ? mapOf(Object.entries(item).filter(([key]) => key !== "name"))
    : item;
}
