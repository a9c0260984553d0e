import { randomUUID } from "node:crypto";
import { isObject, sameJson, type Json, type JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { listReply, takePage } from "../../paging.ts";
import {
  namesTag,
  noContent,
  objectBody,
  ok,
  Refusal,
  type SimulatedCall,
  type SimulatedReply,
} from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asObject, asText, isoTime, pick } from "../../values.ts";
import { applyPatch } from "./json-patch.ts";
import { elementsOf, isA, modelsOf } from "./models.ts";

const PRIMITIVES: Partial<Record<string, string>> = {
  string: "string",
  boolean: "boolean",
  double: "number",
  float: "number",
  integer: "number",
  long: "number",
};

const twinsOf = (call: SimulatedCall): SortedTable<JsonObject> => call.contents.table("twins");
/** Keyed by source, then id; `incomingOf` has the same rows by target. */
const outgoingOf = (call: SimulatedCall): SortedTable<JsonObject> => call.contents.table("outgoing");
const incomingOf = (call: SimulatedCall): SortedTable<JsonObject> => call.contents.table("incoming");

const newTag = (): string => `W/"${randomUUID()}"`;
const modelOf = (twin: JsonObject): string => asText(asObject(twin.$metadata).$model);

function findTwin(call: SimulatedCall, id: string, code = "DigitalTwinNotFound"): JsonObject {
  const twin = twinsOf(call).get(id);
  if (!twin) throw new Refusal(404, code, `There is no digital twin instance that exists with the ID ${id}.`);
  return twin;
}

/** A PUT knows only `If-None-Match: *`, and ignores If-Match. */
function checkCondition({ method, headers }: SimulatedCall, old: JsonObject | undefined): void {
  const match = headers["if-match"];
  const fails =
    method === "PUT"
      ? old && headers["if-none-match"] === "*"
      : match !== undefined && !namesTag(match, asText(old?.$etag));
  if (fails)
    throw new Refusal(412, "PreconditionFailed", "The provided etag doesn't match the current etag for the resource.");
}

function answer({ method }: SimulatedCall, stored: JsonObject): SimulatedReply {
  const headers = { etag: asText(stored.$etag) };
  return method === "PATCH" ? { status: 204, headers } : ok(stored, headers);
}

/** Checks a twin or component against its model, and stamps the properties that differ from `old`. */
function conform(call: SimulatedCall, model: Json | undefined, given: JsonObject, old: JsonObject): JsonObject {
  const elements = elementsOf(call, model);
  const absent = elements.find((element) => isA(element, "Component") && !isObject(given[asText(element.name)]));
  if (absent) throw new Refusal(400, "ValidationFailed", `The component ${asText(absent.name)} is missing.`);
  const result: JsonObject = {};
  const metadata: JsonObject = {};
  for (const [name, value] of Object.entries(given).filter(([name]) => !name.startsWith("$"))) {
    const element = elements.find((candidate) => candidate.name === name);
    if (element && isA(element, "Component")) {
      result[name] = conform(call, element.schema, asObject(value), asObject(old[name]));
    } else if (
      element &&
      isA(element, "Property") &&
      typeof value === (PRIMITIVES[asText(element.schema)] ?? typeof value)
    ) {
      result[name] = value;
      metadata[name] = (sameJson(old[name], value) ? asObject(old.$metadata)[name] : null) ?? {
        lastUpdateTime: isoTime(call.now),
      };
    } else {
      throw new Refusal(400, "ValidationFailed", `The property ${name} is not in the model, or has another type.`);
    }
  }
  return { ...result, $metadata: metadata };
}

function saveTwin(call: SimulatedCall, id: string): SimulatedReply {
  const old = call.method === "PATCH" ? findTwin(call, id) : undefined;
  checkCondition(call, twinsOf(call).get(id));
  const given = old ? applyPatch(call, old) : objectBody(call, "InvalidArgument");
  const $model = modelOf(given);
  const model = modelsOf(call).get($model);
  if (!model) throw new Refusal(400, "ValidationFailed", `The model '${$model}' does not exist.`);
  if (model.decommissioned && !old)
    throw new Refusal(400, "ModelDecommissioned", `The model ${$model} is decommissioned.`);
  const conformed = conform(call, $model, given, old ?? {});
  const twin = { $dtId: id, $etag: newTag(), ...conformed, $metadata: { $model, ...asObject(conformed.$metadata) } };
  twinsOf(call).set(id, twin);
  return answer(call, twin);
}

function findRelationship(call: SimulatedCall, source: string, id: string): JsonObject {
  findTwin(call, source);
  const relationship = outgoingOf(call).get(`${source}\n${id}`);
  if (!relationship) throw new Refusal(404, "RelationshipNotFound", `Relationship ${id} not found on twin ${source}.`);
  return relationship;
}

function unlink(call: SimulatedCall, source: string, id: string): void {
  incomingOf(call).delete(`${asText(outgoingOf(call).get(`${source}\n${id}`)?.$targetId)}\n${source}\n${id}`);
  outgoingOf(call).delete(`${source}\n${id}`);
}

function saveRelationship(call: SimulatedCall, source: string, id: string): SimulatedReply {
  const elements = elementsOf(call, modelOf(findTwin(call, source)));
  const old = call.method === "PATCH" ? findRelationship(call, source, id) : undefined;
  checkCondition(call, outgoingOf(call).get(`${source}\n${id}`));
  const given = old ? applyPatch(call, old) : objectBody(call, "InvalidArgument");
  if (old && (old.$targetId !== given.$targetId || old.$relationshipName !== given.$relationshipName)) {
    throw new Refusal(400, "JsonPatchInvalid", "Only a relationship's properties can be patched.");
  }
  const target = asText(given.$targetId);
  if (
    !target ||
    !elements.some((element) => isA(element, "Relationship") && element.name === given.$relationshipName)
  ) {
    throw new Refusal(
      400,
      "InvalidRelationship",
      "A relationship needs a $targetId, and a $relationshipName from its source's model.",
    );
  }
  if (target === source)
    throw new Refusal(400, "OperationNotAllowed", "A relationship cannot connect a twin to itself.");
  findTwin(call, target, "TargetTwinNotFound");
  const relationship = { ...given, $relationshipId: id, $sourceId: source, $etag: newTag() };
  unlink(call, source, id);
  outgoingOf(call).set(`${source}\n${id}`, relationship);
  incomingOf(call).set(
    `${target}\n${source}\n${id}`,
    pick(relationship, "$relationshipId", "$sourceId", "$relationshipName"),
  );
  return answer(call, relationship);
}

function query(call: SimulatedCall): SimulatedReply {
  const body = objectBody(call, "InvalidArgument");
  const [resumed, token] = asText(body.continuationToken).split(":");
  const from =
    resumed === ""
      ? /^\s*select\s+\*\s+from\s+(digitaltwins|relationships)\s*$/i.exec(asText(body.query))?.[1]?.toLowerCase()
      : resumed;
  if (!from) throw new Refusal(400, "BadRequest", "Only SELECT * FROM DIGITALTWINS or RELATIONSHIPS is simulated.");
  const rows = from === "digitaltwins" ? twinsOf(call) : outgoingOf(call);
  const size = Number(call.headers["max-items-per-page"] ?? 100);
  const { items, next } = takePage(call, { token, size, scan: (after) => rows.scan("", after), show: (row) => row });
  return ok({ value: items, continuationToken: next === undefined ? null : `${from}:${next}` });
}

function listLinks(call: SimulatedCall, rows: SortedTable<JsonObject>, id: string): SimulatedReply {
  findTwin(call, id);
  return listReply(call, rows, (row) => row, { prefix: `${id}\n`, endsWithNull: true });
}

export const twinRoutes: Routes = {
  "/query": { POST: query },
  "/digitaltwins/:id": {
    GET: (call, id) => answer(call, findTwin(call, id)),
    PUT: saveTwin,
    PATCH: saveTwin,
    DELETE(call, id) {
      checkCondition(call, findTwin(call, id));
      if (outgoingOf(call).hasUnder(`${id}\n`) || incomingOf(call).hasUnder(`${id}\n`)) {
        throw new Refusal(
          400,
          "RelationshipsNotDeleted",
          "The twin cannot be deleted while it has incoming or outgoing relationships.",
        );
      }
      twinsOf(call).delete(id);
      return noContent;
    },
  },
  "/digitaltwins/:id/relationships": { GET: (call, id) => listLinks(call, outgoingOf(call), id) },
  "/digitaltwins/:id/incomingrelationships": { GET: (call, id) => listLinks(call, incomingOf(call), id) },
  "/digitaltwins/:source/relationships/:id": {
    GET: (call, source, id) => answer(call, findRelationship(call, source, id)),
    PUT: saveRelationship,
    PATCH: saveRelationship,
    DELETE(call, source, id) {
      checkCondition(call, findRelationship(call, source, id));
      unlink(call, source, id);
      return noContent;
    },
  },
};
