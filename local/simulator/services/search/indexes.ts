import { sameJson, type Json, type JsonObject } from "../../../../shared/core/json.ts";
import { apiVersion, Refusal, type SimulatedCall } from "../../protocol.ts";
import { asList, asObject, asObjects, asText, objectsIn, withDefaults } from "../../values.ts";
import {
  INDEX_NAME,
  invalid,
  notAllowed,
  refuseIfUsed,
  requireExisting,
  requireMembers,
  type SearchCollection,
} from "./definitions.ts";
import { documentsOf } from "./documents.ts";

const FIXED_ATTRIBUTES = [
  ...["type", "key", "searchable", "filterable", "sortable", "facetable", "stored"],
  ...["analyzer", "indexAnalyzer", "normalizer", "dimensions", "vectorEncoding"],
];
const ANALYSIS_LISTS = ["analyzers", "normalizers", "tokenizers", "tokenFilters", "charFilters"];
const FIELD_TYPE =
  /^Edm\.(String|Int16|Int32|Int64|Double|Single|Half|SByte|Byte|Boolean|DateTimeOffset|GeographyPoint|ComplexType)$/;

function hasVectors(call: SimulatedCall): boolean {
  return apiVersion(call) >= "2023";
}

function fillField(call: SimulatedCall, field: JsonObject, inCollection: boolean): JsonObject {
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

function fillFields(call: SimulatedCall, given: Json | undefined, inCollection: boolean): JsonObject[] {
  const fields = asObjects(given).map((field) => fillField(call, field, inCollection));
  if (fields.length === 0 || fields.length > 1000) throw invalid("There must be between 1 and 1000 fields.");
  if (byName(fields).size < fields.length) throw invalid("Field names must be unique.");
  return fields;
}

function fillAlgorithm(algorithm: JsonObject): JsonObject {
  if (algorithm.kind !== "hnsw") {
    const exhaustiveKnnParameters = withDefaults(algorithm.exhaustiveKnnParameters, { metric: "cosine" });
    return { hnswParameters: null, ...algorithm, exhaustiveKnnParameters };
  }
  const hnswParameters = withDefaults(algorithm.hnswParameters, {
    metric: "cosine",
    m: 4,
    efConstruction: 400,
    efSearch: 500,
  });
  return { exhaustiveKnnParameters: null, ...algorithm, hnswParameters };
}

function fillIndex(call: SimulatedCall, body: JsonObject): JsonObject {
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
  if (body.semantic && apiVersion(call) >= "2025-05") {
    const configurations = asObjects(asObject(body.semantic).configurations).map((configuration) =>
      withDefaults(configuration, { rankingOrder: "BoostedRerankerScore" }),
    );
    index.semantic = { ...asObject(body.semantic), configurations };
  }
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

/** Subfields too, by paths such as `address/city`. */
function fieldsByPath(fields: Json | undefined, above = ""): Map<string, JsonObject> {
  return new Map(
    [...byName(fields)].flatMap(([name, field]): [string, JsonObject][] => [
      [above + name, field],
      ...fieldsByPath(field.fields, `${above}${name}/`),
    ]),
  );
}

function checkSuggesterChanges(old: JsonObject, index: JsonObject): void {
  const sourcesOf = (suggester: JsonObject | undefined): string[] => asList(suggester?.sourceFields).map(asText);
  const [before, after] = [byName(old.suggesters), byName(index.suggesters)];
  const existing = fieldsByPath(old.fields);
  for (const [name, suggester] of after) {
    const [had, has] = [sourcesOf(before.get(name)), sourcesOf(suggester)];
    const late = has.find((field) => existing.has(field) && !had.includes(field));
    if (late) throw notAllowed("CannotChangeExistingField", `Existing field '${late}' cannot be added to a suggester.`);
    const lost = had.find((field) => !has.includes(field));
    if (lost) throw invalid(`The field '${lost}' cannot be removed from the suggester '${name}'.`);
  }
  const removed = [...before.keys()].find((name) => !after.has(name));
  if (removed) throw invalid(`The suggester '${removed}' cannot be removed.`);
}

/** A field may move to another profile, as long as its vectors are indexed and compressed as before. */
function checkVectorChanges(old: JsonObject, index: JsonObject): void {
  const named = (of: JsonObject, list: string, name: Json | undefined): JsonObject =>
    byName(asObject(of.vectorSearch)[list]).get(asText(name)) ?? {};
  const fields = fieldsByPath(index.fields);
  for (const [path, field] of fieldsByPath(old.fields)) {
    const before = named(old, "profiles", field.vectorSearchProfile);
    const after = named(index, "profiles", fields.get(path)?.vectorSearchProfile);
    if (before.algorithm !== after.algorithm) throw invalid("definition : Algorithm name cannot be updated.");
    if (!sameJson(named(old, "algorithms", before.algorithm), named(index, "algorithms", after.algorithm))) {
      throw invalid(`The algorithm '${asText(before.algorithm)}' is in use and cannot be changed or removed.`);
    }
    if (asText(before.compression) !== asText(after.compression)) {
      throw invalid(`The compression of the existing field '${path}' cannot be changed.`);
    }
  }
}

function checkChanges(call: SimulatedCall, old: JsonObject, index: JsonObject): void {
  checkFieldChanges(old.fields, index.fields);
  checkSuggesterChanges(old, index);
  checkVectorChanges(old, index);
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

export const indexes: SearchCollection = {
  noun: "index",
  names: INDEX_NAME,
  accept(call, body, old) {
    const index = fillIndex(call, body);
    if (old) checkChanges(call, old, index);
    return index;
  },
  beforeDelete(call, name) {
    const what = `the index '${name}'`;
    refuseIfUsed(call, what, "CannotDeleteIndex", "aliases", (alias) => asList(alias.indexes).includes(name));
    refuseIfUsed(call, what, "CannotDeleteIndex", "knowledgesources", (source) =>
      [...objectsIn(source)].some((part) => part.searchIndexName === name),
    );
    documentsOf(call, name).deleteUnder("");
  },
};
