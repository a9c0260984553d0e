// What a change to an index costs: nothing, a few seconds offline, or its documents.
import { isObject, member, sameJson, startsWith, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { Difference } from "../../model/driver.ts";
import { findAll, textOf } from "../../core/field-patterns.ts";
import { touches } from "../rest/patches.ts";
import { byName, vectorRebuildCauses, type VectorField } from "./search-vectors.ts";

const FIXED_ATTRIBUTES = [
  ...["type", "key", "searchable", "filterable", "sortable", "facetable", "stored"],
  ...["analyzer", "indexAnalyzer", "normalizer", "dimensions", "vectorEncoding"],
];
const ANALYSIS = ["analyzers", "tokenizers", "tokenFilters", "charFilters", "normalizers"];

function sourceFieldsOf(suggester: JsonObject | undefined): Set<string> {
  const names = findAll(suggester ?? {}, ["sourceFields", "*"]).map(({ value }) => value);
  return new Set(names.filter((name) => typeof name === "string"));
}

/** What the service makes of an attribute that is left out. */
function defaultOf(attribute: string, field: JsonObject, inCollection: boolean): Json {
  const type = textOf(field, ["type"]) ?? "";
  const isVector = typeof field.dimensions === "number";
  const defaults: JsonObject = {
    key: false,
    stored: true,
    searchable: type.includes("Edm.String") || isVector,
    filterable: !isVector,
    sortable: !inCollection && !type.startsWith("Collection("),
    facetable: !isVector && !type.includes("GeographyPoint"),
  };
  return defaults[attribute] ?? null;
}

/** Whether everything that is declared is as the service has it. */
function covers(live: Json | undefined, declared: Json): boolean {
  if (isObject(declared)) return Object.entries(declared).every(([key, value]) => covers(member(live, key), value));
  if (!Array.isArray(declared)) return declared === null || sameJson(live, declared);
  const items = Array.isArray(live) ? live : [];
  return items.length === declared.length && declared.every((item, i) => covers(items[i], item));
}

export interface IndexChange {
  /** Why it must be rebuilt. */
  rebuild: string[];
  downtime: boolean;
}

/** `body` is what the update would send. */
export function planIndexChange(body: JsonObject, live: JsonObject, differences: Difference[]): IndexChange {
  const rebuild: string[] = [];
  const changed = new Set(differences.map(({ path }) => JSON.stringify(path)));
  const existing = new Set<string>();
  const vectorFields: VectorField[] = [];
  // Only what the comparison found counts: the rest is ignored, not yet known, or the service's own spelling.
  const differsAt = (path: Path): boolean => path.some((_, i) => changed.has(JSON.stringify(path.slice(0, i + 1))));
  const extras = new Set(
    differences.flatMap(({ path, before, after }) =>
      after === undefined ? JSON.stringify([...path.slice(0, -1), member(before, "name")]) : [],
    ),
  );
  const removedFrom = (path: Path, before: Map<string, JsonObject>, after: Map<string, JsonObject>): string[] =>
    [...before.keys()].filter(
      (name) => !after.has(name) && (differsAt(path) || extras.has(JSON.stringify([...path, name]))),
    );

  function compareFields(
    fields: Json[],
    liveFields: Json | undefined,
    path: Path,
    above: string,
    inCollection: boolean,
  ): void {
    const before = byName(liveFields);
    for (const name of removedFrom(path, before, byName(fields))) rebuild.push(`the field ${above}${name} is removed`);
    for (const [i, field] of fields.entries()) {
      const name = textOf(field, ["name"]) ?? "";
      const old = before.get(name);
      if (!old || !isObject(field)) continue;
      existing.add(above + name);
      for (const attribute of FIXED_ATTRIBUTES) {
        const was = old[attribute] ?? null;
        const fallback = defaultOf(attribute, old, inCollection);
        if (differsAt([...path, i, attribute]) && !sameJson(field[attribute] ?? fallback, was ?? fallback))
          rebuild.push(`${attribute} of the field ${above}${name} changes`);
      }
      const profile = textOf(old, ["vectorSearchProfile"]);
      const wanted = differsAt([...path, i, "vectorSearchProfile"]) ? textOf(field, ["vectorSearchProfile"]) : profile;
      if (profile !== undefined && wanted !== undefined) vectorFields.push({ name: above + name, profile, wanted });
      else if (profile !== wanted) rebuild.push(`vectorSearchProfile of the field ${above}${name} changes`);
      if (Array.isArray(field.fields)) {
        const nested = inCollection || (textOf(old, ["type"]) ?? "").startsWith("Collection(");
        compareFields(field.fields, old.fields, [...path, i, "fields"], `${above}${name}/`, nested);
      }
    }
  }

  if (Array.isArray(body.fields)) compareFields(body.fields, live.fields, ["fields"], "", false);

  if (isObject(body.vectorSearch) && isObject(live.vectorSearch) && vectorFields.length > 0) {
    rebuild.push(...vectorRebuildCauses(body.vectorSearch, live.vectorSearch, vectorFields, differences));
  }

  let downtime = false;
  for (const kind of ANALYSIS) {
    const before = byName(live[kind]);
    const after = byName(body[kind]);
    for (const name of removedFrom([kind], before, after)) rebuild.push(`${name} is removed from ${kind}`);
    for (const [i, [name, item]] of [...after].entries()) {
      const old = before.get(name);
      const differs = differences.some(({ path }) => path.length > 2 && startsWith(path, [kind, i]));
      if (!old) downtime = true;
      else if (differs || (differsAt([kind]) && !covers(old, item))) {
        rebuild.push(`${name} in ${kind} changes`);
      }
    }
  }

  // A suggester can only gain fields, and only those that are new to the index.
  const oldSuggesters = byName(live.suggesters);
  const suggesters = byName(body.suggesters);
  for (const name of removedFrom(["suggesters"], oldSuggesters, suggesters)) {
    rebuild.push(`the suggester ${name} is removed`);
  }
  for (const [i, [name, suggester]] of [...suggesters].entries()) {
    if (!differsAt(["suggesters", i, "sourceFields"])) continue;
    const before = sourceFieldsOf(oldSuggesters.get(name));
    const after = sourceFieldsOf(suggester);
    for (const field of before) if (!after.has(field)) rebuild.push(`the field ${field} leaves a suggester`);
    for (const field of after) {
      if (existing.has(field) && !before.has(field)) rebuild.push(`the existing field ${field} joins a suggester`);
    }
  }

  const [wanted, current] = [body, live].map((index) => textOf(index, ["similarity", "@odata.type"]));
  if (touches(differences, "similarity")) {
    downtime = true;
    if (wanted !== undefined && current !== undefined && wanted !== current)
      rebuild.push("the kind of similarity changes");
  }
  return { rebuild, downtime };
}
