import { sameJson, type Json, type JsonObject } from "../../../../shared/core/json.ts";
import { apiVersion, Refusal, type Call } from "../../protocol.ts";
import { asList, asObject, asObjects, asText, objectsIn, withDefaults } from "../../values.ts";
import { INDEX_NAME, invalid, refuseIfUsed, requireExisting, requireMembers, type Collection } from "./definitions.ts";
import { documentsOf } from "./documents.ts";

const FIXED_ATTRIBUTES = [
  ...["type", "key", "searchable", "filterable", "sortable", "facetable", "stored"],
  ...["analyzer", "indexAnalyzer", "normalizer", "dimensions", "vectorSearchProfile", "vectorEncoding"],
];
const ANALYSIS_LISTS = ["analyzers", "normalizers", "tokenizers", "tokenFilters", "charFilters"];
const FIELD_TYPE =
  /^Edm\.(String|Int16|Int32|Int64|Double|Single|Half|SByte|Byte|Boolean|DateTimeOffset|GeographyPoint|ComplexType)$/;

function hasVectors(call: Call): boolean {
  return apiVersion(call) >= "2023";
}

function fillField(call: Call, field: JsonObject, inCollection: boolean): JsonObject {
  requireMembers(field, "name", "type");
  const type = asText(field.type);
  const element = type.replace(/^Collection\((.*)\)$/, "$1");
  if (!FIELD_TYPE.test(element)) throw invalid(`The field '${asText(field.name)}' has the unknown type '${type}'.`);
  const repeated = inCollection || element !== type;
  if (element === "Edm.ComplexType") return { ...field, fields: fillFields(call, field.fields, repeated) };
  const vector = typeof field.dimensions === "number";
  for (const map of asList(field.synonymMaps)) requireExisting(call, "synonymmaps", "synonym map", asText(map));
  return withDefaults(field, {
    name: null,
    type,
    searchable: vector || element === "Edm.String",
    filterable: !vector,
    retrievable: !vector,
    sortable: !repeated,
    facetable: !vector && element !== "Edm.GeographyPoint",
    key: false,
    indexAnalyzer: null,
    searchAnalyzer: null,
    analyzer: null,
    normalizer: null,
    synonymMaps: [],
    ...(hasVectors(call) && { stored: true, dimensions: null, vectorSearchProfile: null, vectorEncoding: null }),
  });
}

function fillFields(call: Call, given: Json | undefined, inCollection: boolean): JsonObject[] {
  const fields = asObjects(given).map((field) => fillField(call, field, inCollection));
  if (fields.length === 0 || fields.length > 1000) throw invalid("There must be between 1 and 1000 fields.");
  if (byName(fields).size < fields.length) throw invalid("Field names must be unique.");
  return fields;
}

function fillAlgorithm(algorithm: JsonObject): JsonObject {
  if (algorithm.kind !== "hnsw") return algorithm;
  const hnswParameters = withDefaults(algorithm.hnswParameters, {
    metric: "cosine",
    m: 4,
    efConstruction: 400,
    efSearch: 500,
  });
  return { exhaustiveKnnParameters: null, ...algorithm, hnswParameters };
}

function fillIndex(call: Call, body: JsonObject): JsonObject {
  const index = withDefaults(body, {
    name: null,
    ...(apiVersion(call) >= "2025-05" && { description: null }),
    defaultScoringProfile: null,
    fields: [],
    scoringProfiles: [],
    corsOptions: null,
    suggesters: [],
    ...Object.fromEntries(ANALYSIS_LISTS.map((list) => [list, []])),
    encryptionKey: null,
    similarity: null,
    semantic: null,
    ...(hasVectors(call) && { vectorSearch: null }),
  });
  const fields = fillFields(call, body.fields, false);
  if (fields.filter((field) => field.key === true && field.type === "Edm.String").length !== 1) {
    throw invalid("An index must have exactly one key field, of type Edm.String.");
  }
  index.fields = fields;
  index.scoringProfiles = asObjects(body.scoringProfiles).map((profile) =>
    withDefaults(profile, { functionAggregation: null, text: null, functions: [] }),
  );
  const similarity = asObject(body.similarity);
  index.similarity = asText(similarity["@odata.type"]).endsWith("ClassicSimilarity")
    ? similarity
    : withDefaults(similarity, { "@odata.type": "#Microsoft.Azure.Search.BM25Similarity", k1: null, b: null });
  if (body.vectorSearch) {
    const vectorSearch = withDefaults(body.vectorSearch, {
      algorithms: [],
      profiles: [],
      vectorizers: [],
      compressions: [],
    });
    index.vectorSearch = { ...vectorSearch, algorithms: asObjects(vectorSearch.algorithms).map(fillAlgorithm) };
  }
  return index;
}

function byName(items: Json | undefined): Map<string, JsonObject> {
  return new Map(asObjects(items).map((item) => [asText(item.name), item]));
}

function notAllowed(code: string, message: string): Refusal {
  return new Refusal(400, "OperationNotAllowed", message, { details: [{ code, message }] });
}

function checkFieldChanges(before: Json | undefined, after: Json | undefined): void {
  const fields = byName(after);
  for (const [name, old] of byName(before)) {
    const field = fields.get(name);
    if (!field) throw notAllowed("CannotDeleteExistingField", `Existing field(s) '${name}' cannot be deleted.`);
    // An index written under an older api-version lacks the newer attributes.
    const unset = (attribute: string): Json => (attribute === "stored" ? true : null);
    if (
      FIXED_ATTRIBUTES.some(
        (attribute) => (old[attribute] ?? unset(attribute)) !== (field[attribute] ?? unset(attribute)),
      )
    ) {
      throw notAllowed("CannotChangeExistingField", `Existing field '${name}' cannot be changed.`);
    }
    checkFieldChanges(old.fields, field.fields);
  }
}

function checkChanges(call: Call, old: JsonObject, index: JsonObject): void {
  checkFieldChanges(old.fields, index.fields);
  const suggested = (of: JsonObject): string[] =>
    asObjects(of.suggesters).flatMap((s) => asList(s.sourceFields).map(asText));
  const existing = byName(old.fields);
  const late = suggested(index).find((name) => existing.has(name) && !suggested(old).includes(name));
  if (late) throw notAllowed("CannotChangeExistingField", `Existing field '${late}' cannot be added to a suggester.`);
  if (asObject(old.similarity)["@odata.type"] !== asObject(index.similarity)["@odata.type"]) {
    throw new Refusal(400, "OperationNotAllowed", "The similarity algorithm of an existing index cannot be changed.");
  }
  let needsDowntime = !sameJson(old.similarity, index.similarity);
  for (const list of ANALYSIS_LISTS) {
    const [before, after] = [byName(old[list]), byName(index[list])];
    for (const [name, item] of before) {
      if (sameJson(item, after.get(name))) continue;
      throw new Refusal(400, "OperationNotAllowed", `'${name}' in the existing ${list} cannot be changed or removed.`);
    }
    needsDowntime ||= after.size > before.size;
  }
  if (needsDowntime && call.query.get("allowIndexDowntime")?.toLowerCase() !== "true") {
    throw new Refusal(
      400,
      "",
      "Index update not allowed because it would cause downtime. Set the 'allowIndexDowntime' query parameter to 'true'.",
    );
  }
}

export const indexes: Collection = {
  noun: "index",
  names: INDEX_NAME,
  accept(call, body, old) {
    const index = fillIndex(call, body);
    if (old) checkChanges(call, old, index);
    return index;
  },
  beforeDelete(call, name) {
    const what = `the index '${name}'`;
    refuseIfUsed(call, what, "aliases", (alias) => asList(alias.indexes).includes(name));
    refuseIfUsed(call, what, "knowledgesources", (source) =>
      [...objectsIn(source)].some((part) => part.searchIndexName === name),
    );
    documentsOf(call, name).deleteUnder("");
  },
};
