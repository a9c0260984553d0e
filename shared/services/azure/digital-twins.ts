import { isObject, type JsonObject } from "../../core/json.ts";
import { textOf, without } from "../../core/field-patterns.ts";
import { itemsIn, loopGuard } from "../rest/listing.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { family } from "./azure-type.ts";

const PREFIX = "Microsoft.DigitalTwins/digitalTwinsInstances";
const TWINS = `${PREFIX}/digitaltwins`;
const MODELS = `${PREFIX}/models`;

/** Twins are listed by a query. It can trail writes, so it serves `import live` and never a plan. */
function twins({ send }: Toolkit): TypeLogic {
  return {
    toDeclaration: ({ body }) => ({
      ...without(body, ["$metadata"]),
      $metadata: { $model: textOf(body, ["$metadata", "$model"]) ?? null },
    }),
    async *list(call) {
      const checkProgress = loopGuard(call);
      let continuationToken: string | undefined;
      do {
        const body: JsonObject = continuationToken ? { continuationToken } : { query: "SELECT * FROM digitaltwins" };
        checkProgress(continuationToken ?? "");
        const answer = await send(call, {
          step: "list",
          method: "POST",
          path: "/query",
          body,
          rate: "read",
        });
        continuationToken = textOf(answer.body, ["continuationToken"]);
        const items = itemsIn(call, answer, ["value"]).map((raw) => ({ name: textOf(raw, ["$dtId"]) ?? "", raw }));
        yield { items, last: !continuationToken };
      } while (continuationToken);
    },
  };
}

const define = family(PREFIX, {
  service: "Digital Twins",
  not_found: { empty: false, members: ["error"] },
  api_version: "2023-10-31",
  hosts: ["*.api.*.digitaltwins.azure.net"],
  auth: { kind: "entra", audience: "https://digitaltwins.azure.net", role: "Azure Digital Twins Data Owner" },
  errors: {
    classes: [
      { code: "RelationshipsNotDeleted", kind: "refused", next: "Delete its relationships, incoming ones too, first." },
      { code: "ModelReferencesNotDeleted", kind: "refused", next: "Delete the models that use it first." },
      { code: ["ModelAlreadyExists", "ModelIdAlreadyExists"], kind: "stale" },
    ],
  },
});

// A PUT takes no If-Match, so only a PATCH can be guarded.
const guarded = {
  version_field: "$etag",
  conditional: ["create" as const, "update" as const, "delete" as const],
  update: { method: "PATCH" as const, send: "json_patch" as const },
};

export const DIGITAL_TWINS_TYPES = [
  define("models", {
    path: "/models/{name}",
    names: { pattern: "^dtmi:", rule: "be a model id, like dtmi:example:Room;1", in_body: "@id" },
    read: { query: { includeModelDefinition: "true" } },
    create: { method: "POST", path: "/models", send: "list" },
    update: false,
    list: { path: "/models", name: "id" },
    // At any depth, since an interface may be written inline and `contents` may be one object in place of a list.
    references: [
      { field: "**.extends", type: MODELS },
      { field: "**.schema", where: { "@type": "Component" }, type: MODELS },
    ],
    blocks_rebuild: true,
    out_of_service: [{ field: "decommissioned", is: true, state: "decommissioned" }],
    notes: "The body is the DTDL interface, and `name` its `@id`.",
    driver: () => ({ toBody: (raw) => (isObject(raw.model) ? raw.model : raw) }),
    verified: "recorded traffic",
  }),
  define("digitaltwins", {
    ...guarded,
    path: "/digitaltwins/{name}",
    fields: { read_only: ["$dtId", "$etag", "**.$metadata.*.lastUpdateTime", "**.$metadata.$lastUpdateTime"] },
    references: [{ field: "$metadata.$model", type: MODELS }],
    holds_data: "the property values that others wrote",
    notes: "An update patches only what differs, so properties that devices write are left alone.",
    driver: twins,
    verified: "recorded traffic",
  }),
  define("digitaltwins/relationships", {
    ...guarded,
    parent: "/digitaltwins/{twin}",
    path: "/relationships/{name}",
    list: { path: "/relationships", name: "$relationshipId", complete: true },
    fields: { read_only: ["$relationshipId", "$sourceId", "$etag"], immutable: ["$targetId", "$relationshipName"] },
    references: [
      { parameter: "twin", type: TWINS },
      { field: "$targetId", type: TWINS },
    ],
    blocks_rebuild: true,
  }),
  define("eventroutes", {
    path: "/eventroutes/{name}",
    list: { path: "/eventroutes", name: "id", complete: true },
    fields: { read_only: ["id"], text: ["filter"] },
  }),
  define("jobs/imports", {
    path: "/jobs/imports/{name}",
    update: false,
    polling: { style: "resource", running: ["notstarted", "running", "cancelling"] },
    fields: {
      read_only: [
        "id",
        "status",
        "error",
        ...["created", "lastAction", "finished", "purge"].map((name) => `${name}DateTime`),
      ],
    },
    expires: true,
    notes: "A job that runs once. Apply waits for its end, and it is not drift when the service later drops it.",
  }),
];
