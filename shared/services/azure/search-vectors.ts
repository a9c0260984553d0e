// Stored vectors are bound to the algorithm and the compression that their field's profile names.
import { isObject, member, overlaps, sameJson, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { Difference } from "../../model/driver.ts";
import { textOf } from "../../core/field-patterns.ts";

/** By kind of algorithm. */
export const DEFAULT_PARAMETERS = {
  hnsw: { metric: "cosine", m: 4, efConstruction: 400, efSearch: 500 },
  exhaustiveKnn: { metric: "cosine" },
} satisfies JsonObject;

/** A field that the index already has. */
export interface VectorField {
  name: string;
  profile: string;
  /** The profile that it is to have. */
  wanted: string;
}

export interface VectorChange {
  /** What to send. */
  vectorSearch: JsonObject;
  /** Why the index must be rebuilt. */
  rebuild: string[];
}

export function byName(list: Json | undefined): Map<string, JsonObject> {
  const items = Array.isArray(list) ? list.filter(isObject) : [];
  return new Map(items.map((item) => [textOf(item, ["name"]) ?? "", item]));
}

/** An algorithm's kind and parameters, with what the service makes of those that are left out. */
function settingsOf(algorithm: JsonObject): JsonObject {
  const kind = textOf(algorithm, ["kind"]) ?? "";
  const layers = [member(DEFAULT_PARAMETERS, kind), member(algorithm, `${kind}Parameters`)].filter(isObject);
  const parameters = layers.flatMap((layer) => Object.entries(layer)).filter(([, value]) => value !== null);
  return { kind, ...Object.fromEntries(parameters) };
}

export function planVectorChange(
  declared: JsonObject,
  live: JsonObject,
  fields: VectorField[],
  differences: Difference[],
): VectorChange {
  const inVectorSearch = differences.filter(({ path }) => overlaps(path, ["vectorSearch"]));
  const listDiffers = (list: string): boolean => inVectorSearch.some(({ path }) => overlaps(path.slice(1), [list]));
  // The path of a removed item holds its live position, which another item has in the declaration.
  const inKeptItems = inVectorSearch.filter(
    ({ path, after }) => after !== undefined || typeof path.at(-1) !== "number",
  );
  const differsAt = (at: Path): boolean => inKeptItems.some(({ path }) => overlaps(path.slice(1), at));

  /** What the comparison found no difference in is undeclared, ignored or not yet known, and stays as it is. */
  function overLive(wanted: JsonObject, old: JsonObject, path: Path): JsonObject {
    const merged = { ...wanted };
    for (const [key, was] of Object.entries(old)) {
      const value = member(wanted, key);
      if (!differsAt([...path, key])) merged[key] = was;
      else if (isObject(value) && isObject(was)) merged[key] = overLive(value, was, [...path, key]);
    }
    return merged;
  }

  function itemsToSend(list: "profiles" | "algorithms", inUse: Set<string | undefined>): JsonObject[] {
    const before = byName(live[list]);
    if (!listDiffers(list)) return [...before.values()];
    return [...byName(member(declared, list))].map(([name, item], i) => {
      const old = before.get(name);
      return old && inUse.has(name) ? overLive(item, old, [list, i]) : item;
    });
  }

  const oldProfiles = byName(live.profiles);
  const oldAlgorithms = byName(live.algorithms);
  const usedAlgorithms = new Set(fields.map(({ profile }) => textOf(oldProfiles.get(profile), ["algorithm"])));
  const profiles = itemsToSend("profiles", new Set(fields.map(({ profile }) => profile)));
  const algorithms = itemsToSend("algorithms", usedAlgorithms);

  const rebuild: string[] = [];
  const newProfiles = byName(profiles);
  for (const { name, profile, wanted } of fields) {
    const before = oldProfiles.get(profile);
    const after = newProfiles.get(wanted);
    // Without an algorithm, the profile is not known yet or is a mistake that a rebuild would not mend.
    if (textOf(after, ["algorithm"]) === undefined) continue;
    for (const part of ["algorithm", "compression"]) {
      if (textOf(before, [part]) !== textOf(after, [part])) rebuild.push(`the field ${name} gets another ${part}`);
    }
  }
  for (const [name, algorithm] of byName(algorithms)) {
    const old = oldAlgorithms.get(name);
    if (old && usedAlgorithms.has(name) && !sameJson(settingsOf(old), settingsOf(algorithm))) {
      rebuild.push(`the vector algorithm ${name} is in use and changes`);
    }
  }

  const undeclared = Object.entries(live).filter(([list]) => !listDiffers(list));
  return { vectorSearch: { ...Object.fromEntries(undeclared), ...declared, profiles, algorithms }, rebuild };
}
