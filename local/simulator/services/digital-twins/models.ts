import { isObject, type Json, type JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { listReply } from "../../paging.ts";
import { noContent, ok, Refusal, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asObject, asObjects, asText, isoTime, objectsIn } from "../../values.ts";

interface Model {
  definition: JsonObject;
  decommissioned: boolean;
  uploadTime: string;
}

export const modelsOf = (call: SimulatedCall): SortedTable<Model> => call.contents.table("models");

export function isA(element: JsonObject, type: string): boolean {
  return [element["@type"]].flat().includes(type);
}

/** A model's properties, components and relationships, inherited ones included. */
export function elementsOf(
  call: SimulatedCall,
  model: Json | undefined,
  seen = new Set<Json | undefined>(),
): JsonObject[] {
  if (seen.has(model)) return [];
  seen.add(model);
  const definition = typeof model === "string" ? modelsOf(call).get(model)?.definition : asObject(model);
  const parents = [definition?.extends ?? []].flat();
  return [
    ...asObjects([definition?.contents ?? []].flat()),
    ...parents.flatMap((parent) => elementsOf(call, parent, seen)),
  ];
}

/** A relationship's target is no dependency: the service does not ask that it exist. */
function dependenciesOf(definition: JsonObject): string[] {
  return [...objectsIn(definition)]
    .flatMap((part) => [part.extends ?? [], isA(part, "Component") ? (part.schema ?? []) : []].flat())
    .filter((id) => typeof id === "string");
}

function show({ definition, decommissioned, uploadTime }: Model, withDefinition: boolean): JsonObject {
  const localised = (text: Json | undefined): Json => (typeof text === "string" ? { en: text } : (text ?? {}));
  return {
    id: definition["@id"] ?? null,
    description: localised(definition.description),
    displayName: localised(definition.displayName),
    decommissioned,
    uploadTime,
    ...(withDefinition && { model: definition }),
  };
}

function find(call: SimulatedCall, id: string): Model {
  const model = modelsOf(call).get(id);
  if (!model)
    throw new Refusal(404, "ModelNotFound", `There is no Model(s) available that matches the provided id(s) ${id}.`);
  return model;
}

function create(call: SimulatedCall): SimulatedReply {
  const { body } = call;
  if (!Array.isArray(body) || body.length === 0 || !body.every(isObject))
    throw new Refusal(400, "InvalidArgument", "The body must be an array of models.");
  const ids = body.map((definition) => asText(definition["@id"]));
  for (const [i, definition] of body.entries()) {
    const id = ids[i] ?? "";
    if (!/^dtmi:[a-z][\w:]*(;\d+(\.\d+)?)?$/i.test(id) || !isA(definition, "Interface") || !definition["@context"]) {
      throw new Refusal(400, "DTDLParserError", "A model needs a valid @id, the @type Interface and a @context.");
    }
    if (modelsOf(call).has(id))
      throw new Refusal(409, "ModelAlreadyExists", `Some of the model ids already exist: ${id}.`);
    const unknown = dependenciesOf(definition).find((other) => !ids.includes(other) && !modelsOf(call).has(other));
    if (unknown) throw new Refusal(400, "DTDLParserError", `Could not resolve the model ${unknown}.`);
  }
  const models = body.map((definition) => ({ definition, decommissioned: false, uploadTime: isoTime(call.now) }));
  for (const model of models) modelsOf(call).set(asText(model.definition["@id"]), model);
  return { status: 201, body: models.map((model) => show(model, false)) };
}

const wantsDefinition = ({ query }: SimulatedCall): boolean =>
  query.get("includeModelDefinition")?.toLowerCase() === "true";

export const modelRoutes: Routes = {
  "/models": {
    GET: (call) =>
      listReply(call, modelsOf(call), (model) => show(model, wantsDefinition(call)), { endsWithNull: true }),
    POST: create,
  },
  "/models/:id": {
    GET: (call, id) => ok(show(find(call, id), wantsDefinition(call))),
    PATCH(call, id) {
      const model = find(call, id);
      const [change, ...more] = asObjects(call.body);
      if (
        more.length > 0 ||
        change?.op !== "replace" ||
        change.path !== "/decommissioned" ||
        typeof change.value !== "boolean"
      ) {
        throw new Refusal(400, "JsonPatchInvalid", "Only /decommissioned can be replaced.");
      }
      model.decommissioned = change.value;
      return noContent;
    },
    DELETE(call, id) {
      find(call, id);
      const user = [...modelsOf(call)].find(([, { definition }]) => dependenciesOf(definition).includes(id));
      if (user)
        throw new Refusal(409, "ModelReferencesNotDeleted", `This model is currently being referenced by ${user[0]}.`);
      modelsOf(call).delete(id);
      return noContent;
    },
  },
};
