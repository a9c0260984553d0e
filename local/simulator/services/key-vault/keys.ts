import { generateKeyPairSync, randomBytes } from "node:crypto";
import { sameJson, type JsonObject } from "../../../../shared/core/json.ts";
import { objectBody, ok, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asObject, asObjects, asText, pick, unixTime } from "../../values.ts";
import * as vault from "./objects.ts";

const CURVES = ["P-256", "P-256K", "P-384", "P-521"];
const RSA_OPERATIONS = ["encrypt", "decrypt", "sign", "verify", "wrapKey", "unwrapKey"];
const NOTIFY = { trigger: { timeBeforeExpiry: "P30D" }, action: { type: "Notify" } };

export const keys: vault.VaultObjectKind = {
  collection: "keys",
  noun: "Key",
  bundle: (call, object, version) => ({
    key: { kid: vault.urlOf(call, "keys", object.name, version.id), ...asObject(version.content.key) },
    ...vault.metadata(call, object, version),
    ...pick(version.content, "release_policy"),
  }),
  summary: () => ({}),
};

function publicParts({ kty, key_size, crv }: JsonObject): JsonObject {
  if (kty === "EC" || kty === "EC-HSM") {
    const curve = asText(crv ?? "P-256");
    if (!CURVES.includes(curve)) throw vault.badParameter(`Invalid curve ${curve}.`);
    const { publicKey } = generateKeyPairSync("ec", { namedCurve: curve === "P-256K" ? "secp256k1" : curve });
    const { x = "", y = "" } = publicKey.export({ format: "jwk" });
    return { crv: curve, x, y };
  }
  if (kty !== "RSA" && kty !== "RSA-HSM") throw vault.badParameter("Invalid kty value.");
  const bits = key_size ?? 2048;
  if (bits !== 2048 && bits !== 3072 && bits !== 4096) throw vault.badParameter("Invalid key size.");
  // Nothing signs with it, and a real modulus would cost a tenth of a second or more.
  const modulus = Buffer.concat([Buffer.of(0xc1), randomBytes(bits / 8 - 2), Buffer.of(0x01)]);
  return { n: modulus.toString("base64url"), e: "AQAB" };
}

export function keyContent(source: JsonObject, parts: JsonObject): JsonObject {
  const key_ops = source.key_ops ?? (parts.crv ? ["sign", "verify"] : RSA_OPERATIONS);
  return {
    key: { kty: source.kty ?? null, key_ops, ...pick(parts, "n", "e", "crv", "x", "y") },
    ...pick(source, "release_policy"),
  };
}

function add(call: SimulatedCall, name: string, body: JsonObject, content: JsonObject): SimulatedReply {
  const object = vault.writable(call, keys, name);
  const version = vault.newVersion(call, body, content, ["enabled", "nbf", "exp", "exportable"]);
  version.attributes.exportable ??= false;
  vault.addVersion(call, keys, object, version);
  return ok(keys.bundle(call, object, version));
}

function create(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  return add(call, name, body, keyContent(body, publicParts(body)));
}

function importKey(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const key = asObject(body.key);
  if (!key.kty || !key.d || !(key.n ?? key.x)) throw vault.badParameter("Property key must be a private JSON web key.");
  const kty = body.Hsm === true ? asText(key.kty).replace(/(-HSM)?$/, "-HSM") : key.kty;
  return add(call, name, body, keyContent({ ...key, kty, ...pick(body, "release_policy") }, key));
}

function rotate(call: SimulatedCall, name: string): SimulatedReply {
  const [{ policy }, { content, tags }] = vault.find(call, keys, name);
  const key = asObject(content.key);
  const key_size = Buffer.from(asText(key.n), "base64url").length * 8;
  const days = daysIn(asText(asObject(policy?.attributes).expiryTime));
  const attributes: JsonObject = days ? { exp: unixTime(call.now) + days * 86_400 } : {};
  return add(
    call,
    name,
    { tags: tags ?? null, attributes },
    keyContent({ ...content, ...key }, publicParts({ ...key, key_size })),
  );
}

function read(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  const [object, version] = vault.find(call, keys, name, versionId);
  if (!version.attributes.enabled)
    throw vault.forbidden("Operation get is not allowed on a disabled key.", "KeyDisabled");
  return ok(keys.bundle(call, object, version));
}

function update(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const [object, version] = vault.find(call, keys, name, versionId);
  vault.refuseIfManaged(keys, object);
  const { key, release_policy } = version.content;
  if (asObject(release_policy).immutable && body.release_policy && !sameJson(release_policy, body.release_policy)) {
    throw vault.badParameter("An immutable release policy cannot be modified.");
  }
  Object.assign(vault.amend(call, version, body).content, pick(body, "release_policy"), {
    key: { ...asObject(key), ...pick(body, "key_ops") },
  });
  return ok(keys.bundle(call, object, version));
}

function readPolicy(call: SimulatedCall, name: string): SimulatedReply {
  const [object] = vault.find(call, keys, name);
  if (!object.policy) return ok({ lifetimeActions: [NOTIFY], attributes: {} });
  return ok({ id: vault.urlOf(call, "keys", object.name, "rotationpolicy"), ...object.policy });
}

/** Zero for anything but a duration. */
function daysIn(duration: string): number {
  const [, years = 0, months = 0, days = 0] = /^P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?$/.exec(duration) ?? [];
  return Number(years) * 365 + Number(months) * 30 + Number(days);
}

function checkDuration(duration: string): void {
  if (daysIn(duration) < 7) {
    throw vault.badParameter(`'${duration}' is not an ISO 8601 duration of at least 7 days.`);
  }
}

function setPolicy(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const [object] = vault.find(call, keys, name);
  vault.refuseIfManaged(keys, object);
  const actions = asObjects(body.lifetimeActions);
  const expiry = pick(asObject(body.attributes), "expiryTime");
  for (const durations of [expiry, ...actions.map(({ trigger }) => asObject(trigger))]) {
    for (const duration of Object.values(durations)) if (duration !== null) checkDuration(asText(duration));
  }
  const notifies = actions.some(({ action }) => asText(asObject(action).type).toLowerCase() === "notify");
  const updated = unixTime(call.now);
  object.policy = {
    lifetimeActions: notifies ? actions : [...actions, NOTIFY],
    attributes: { ...expiry, created: asObject(object.policy?.attributes).created ?? updated, updated },
  };
  return readPolicy(call, name);
}

export const keyRoutes: Routes = {
  ...vault.commonRoutes(keys),
  "/keys/:name": {
    GET: read,
    PUT: importKey,
    PATCH: update,
    DELETE: (call, name) => vault.softDelete(call, keys, name),
  },
  "/keys/:name/create": { POST: create },
  "/keys/:name/rotate": { POST: rotate },
  "/keys/:name/rotationpolicy": { GET: readPolicy, PUT: setPolicy },
  "/keys/:name/versions": { GET: (call, name) => vault.listVersions(call, keys, name) },
  "/keys/:name/:version": { GET: read, PATCH: update },
};
