import type { JsonObject } from "../../../../shared/core/json.ts";
import { objectBody, ok, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { pick } from "../../values.ts";
import * as vault from "./objects.ts";

const MOST_VALUE_BYTES = 25 * 1024;

export const secrets: vault.VaultObjectKind = {
  collection: "secrets",
  noun: "Secret",
  bundle: (call, object, version) => ({
    ...pick(version.content, "contentType"),
    id: vault.urlOf(call, "secrets", object.name, version.id),
    ...vault.metadata(call, object, version),
    ...(object.managed && { kid: vault.urlOf(call, "keys", object.name, version.id) }),
  }),
  summary: (_call, _object, version) => pick(version.content, "contentType"),
};

function contentTypeOf(body: JsonObject): JsonObject {
  const contentType = body.contentType ?? "";
  if (typeof contentType !== "string" || contentType.length > 255)
    throw vault.badParameter("Property contentType has an invalid value.");
  return pick(body, "contentType");
}

function set(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const { value } = body;
  if (typeof value !== "string" || Buffer.byteLength(value) > MOST_VALUE_BYTES) {
    throw vault.badParameter("Property value is missing, too long or not a string.");
  }
  const object = vault.writable(call, secrets, name);
  const version = vault.newVersion(call, body, { value, ...contentTypeOf(body) });
  vault.addVersion(call, secrets, object, version);
  return ok({ value, ...secrets.bundle(call, object, version) });
}

function read(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  const [object, version] = vault.find(call, secrets, name, versionId);
  if (!version.attributes.enabled)
    throw vault.forbidden("Operation get is not allowed on a disabled secret.", "SecretDisabled");
  return ok({ ...pick(version.content, "value"), ...secrets.bundle(call, object, version) });
}

function update(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const [object, version] = vault.find(call, secrets, name, versionId);
  vault.refuseIfManaged(secrets, object);
  const contentType = contentTypeOf(body);
  Object.assign(vault.amend(call, version, body).content, contentType);
  return ok(secrets.bundle(call, object, version));
}

export const secretRoutes: Routes = {
  ...vault.commonRoutes(secrets),
  "/secrets/:name": {
    GET: read,
    PUT: set,
    PATCH: update,
    DELETE: (call, name) => vault.softDelete(call, secrets, name),
  },
  "/secrets/:name/versions": { GET: (call, name) => vault.listVersions(call, secrets, name) },
  "/secrets/:name/:version": { GET: read, PATCH: update },
};
