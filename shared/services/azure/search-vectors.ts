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

/** Only what the comparison found counts, since the rest is as the service has it or is not known yet. */
export function vectorRebuildCauses(
  wanted: JsonObject,
  live: JsonObject,
  fields: VectorField[],
  differences: Difference[],
): string[] {
  // The path of a removed item holds its live position, which another item has in the declaration.
  const inKeptItems = differences.filter(({ path, after }) => after !== undefined || typeof path.at(-1) !== "number");
  const differsAt = (...at: Path): boolean => inKeptItems.some(({ path }) => overlaps(path, ["vectorSearch", ...at]));
  const oldProfiles = byName(live.profiles);
  const newProfiles = byName(wanted.profiles);
  const positions = new Map([...newProfiles.keys()].map((name, i) => [name, i]));

  const causes: string[] = [];
  for (const { name, profile, wanted: next } of fields) {
    const after = newProfiles.get(next);
    // Without an algorithm, the profile is not known yet or is a mistake that a rebuild would not mend.
    if (textOf(after, ["algorithm"]) === undefined) continue;
    for (const part of ["algorithm", "compression"]) {
      const mayDiffer = next !== profile || differsAt("profiles", positions.get(next) ?? -1, part);
      if (mayDiffer && textOf(oldProfiles.get(profile), [part]) !== textOf(after, [part]))
        causes.push(`the field ${name} gets another ${part}`);
    }
  }
  const oldAlgorithms = byName(live.algorithms);
  const inUse = new Set(fields.map(({ profile }) => textOf(oldProfiles.get(profile), ["algorithm"])));
  for (const [i, [name, algorithm]] of [...byName(wanted.algorithms)].entries()) {
    const old = oldAlgorithms.get(name);
    if (old && inUse.has(name) && differsAt("algorithms", i) && !sameJson(settingsOf(old), settingsOf(algorithm))) {
      causes.push(`the vector algorithm ${name} is in use and changes`);
    }
  }
  return causes;
}
