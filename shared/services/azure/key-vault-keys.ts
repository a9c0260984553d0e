import { isObject, member, sameJson, valueAt, type Json, type JsonObject } from "../../core/json.ts";
import type { Present, WriteRequest } from "../contract.ts";
import { only, textOf, without } from "../field-patterns.ts";
import { objectIn } from "../rest/listing.ts";
import { withKept } from "../rest/patches.ts";
import { ABSENT } from "../rest/rest-driver.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { vaultObject } from "./key-vault-objects.ts";
import { amendment, clearsDate, patchCurrent, readCurrent, withVersion } from "./key-vault-versions.ts";

const MATERIAL = ["kty", "key_size", "crv", "public_exponent", "Hsm"];

function integerIn(key: JsonObject, name: string): bigint | undefined {
  const encoded = textOf(key, [name]);
  return encoded ? BigInt(`0x0${Buffer.from(encoded, "base64url").toString("hex")}`) : undefined;
}

/** What is written at the top is read under `key`, and an RSA key's size shows only in its modulus. */
function toBody(raw: JsonObject): JsonObject {
  const key = isObject(raw.key) ? raw.key : {};
  const [modulus, exponent] = [integerIn(key, "n"), integerIn(key, "e")];
  return {
    ...raw,
    ...only(key, ["kty", "crv", "key_ops"]),
    ...(modulus !== undefined && { key_size: Math.ceil(modulus.toString(2).length / 8) * 8 }),
    ...(exponent !== undefined && { public_exponent: Number(exponent) }),
  };
}

/** What a new version inherits unless it is declared. A size, a curve or an operation suits only one kind of key. */
function inherited({ body, live }: WriteRequest): string[] {
  if (isObject(body.key) || live.state !== "present") return ["tags"];
  const [wanted, current] = [body, live.body].map((key) => textOf(key, ["kty"])?.replace(/-HSM$/, ""));
  return (wanted ?? current) === current ? ["tags", "kty", "key_size", "crv", "key_ops"] : ["tags"];
}

export function keys(toolkit: Toolkit): TypeLogic {
  const { send, rest } = toolkit;
  // A list's item has the id at the top.
  const present = (raw: JsonObject): Present => withVersion(rest.present(raw), raw.key ? ["key", "kid"] : ["kid"]);
  return {
    toBody,
    toDeclaration: ({ body }) => (body.managed ? undefined : without(body, ["key", "kid", "public_exponent"])),
    ...vaultObject(toolkit, {
      get: (call) => readCurrent(toolkit, call, present, [...MATERIAL, "key", "key_ops", "release_policy"]),
      // Merely ceasing to declare a size or a curve is no reason to make a new key.
      needsVersion: (body, live, differences) =>
        clearsDate(body, live, differences) ||
        differences.some(({ path, after }) => {
          const [top, inner] = path;
          const isMaterial = MATERIAL.includes(String(top)) || (top === "key" && inner !== "key_ops");
          return after !== undefined && (isMaterial || (top === "attributes" && inner === "exportable"));
        }),
      async addVersion(call, request) {
        const imports = isObject(request.body.key);
        const body = withKept(request, inherited(request));
        const inHsm = textOf(body, ["kty"])?.endsWith("-HSM");
        const how = imports
          ? ({ method: "PUT", rate: "create" } as const)
          : ({ method: "POST", path: "/keys/{name}/create", rate: inHsm ? "create-hsm-key" : "create-key" } as const);
        const answer = await send(call, { step: "create", ...how, body });
        return { kind: "done", version: present(objectIn(call, answer)).version };
      },
      amend(call, request) {
        const patch = amendment(request, ["key_ops", "attributes", "tags", "release_policy"]);
        const imported = valueAt(request.body, ["key", "key_ops"]);
        return patchCurrent(send, call, request.live, imported ? { ...patch, key_ops: imported } : patch);
      },
    }),
  };
}

const DEFAULT_ACTION = { trigger: { timeBeforeExpiry: "P30D" }, action: { type: "Notify" } };

/** The vault adds its default action to a policy that has no Notify, so that action is left out on both sides. */
function withoutDefaultAction(policy: JsonObject): JsonObject {
  if (!Array.isArray(policy.lifetimeActions)) return policy;
  const respell = (entry: Json): Json => {
    const type = textOf(entry, ["action", "type"]);
    const trigger = member(entry, "trigger");
    if (!isObject(entry) || type === undefined || !isObject(trigger)) return entry;
    return {
      ...entry,
      trigger: Object.fromEntries(Object.entries(trigger).filter(([, value]) => value !== null)),
      action: { type: type.charAt(0).toUpperCase() + type.slice(1).toLowerCase() },
    };
  };
  return {
    ...policy,
    lifetimeActions: policy.lifetimeActions.map(respell).filter((one) => !sameJson(one, DEFAULT_ACTION)),
  };
}

export function rotationPolicies({ rest }: Toolkit): TypeLogic {
  return {
    prepare: (_, body) => withoutDefaultAction(body),
    toBody: withoutDefaultAction,
    async read(call) {
      const live = await rest.read(call);
      if (live.state !== "present") return live;
      // Every key answers with a policy, so one that nobody has set counts as absent.
      const set = [
        ["attributes", "created"],
        ["attributes", "expiryTime"],
        ["lifetimeActions", 0],
      ];
      return set.some((path) => valueAt(live.body, path)) ? live : ABSENT;
    },
  };
}
