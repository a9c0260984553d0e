import type { Json, JsonObject } from "../../../../shared/core/json.ts";
import type { SimulatedCall } from "../../protocol.ts";
import { asList, asObject, asText, unixTime, withDefaults } from "../../values.ts";
import { badParameter } from "./objects.ts";
import { PKCS12, type CertificateMaterial } from "./x509.ts";

/** The policy after a request: a section that the request gives replaces the stored one, and defaults fill the rest. */
export function fillPolicy(call: SimulatedCall, given: Json | undefined, stored: JsonObject = {}): JsonObject {
  const policy = withDefaults(given, stored);
  const elliptic = asText(asObject(policy.key_props).kty).startsWith("EC");
  const issuer = withDefaults(policy.issuer, { name: "Unknown" });
  const x509_props = withDefaults(policy.x509_props, {
    ekus: ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"],
    key_usage: elliptic ? ["digitalSignature"] : ["digitalSignature", "keyEncipherment"],
    validity_months: 12,
    basic_constraints: { ca: false },
  });
  if (!x509_props.subject && asList(asObject(x509_props.sans).dns_names).length === 0) {
    throw badParameter(
      "Property policy.x509_props has an invalid value: either a subject or alternative names must be present.",
    );
  }
  const updated = unixTime(call.now);
  const action_type = issuer.name === "Unknown" ? "EmailContacts" : "AutoRenew";
  return {
    key_props: withDefaults(policy.key_props, {
      exportable: true,
      kty: "RSA",
      ...(elliptic ? { crv: "P-256" } : { key_size: 2048 }),
      reuse_key: false,
    }),
    secret_props: withDefaults(policy.secret_props, { contentType: PKCS12 }),
    x509_props,
    lifetime_actions: policy.lifetime_actions ?? [{ trigger: { lifetime_percentage: 80 }, action: { action_type } }],
    issuer,
    attributes: {
      enabled: asObject(policy.attributes).enabled ?? true,
      created: asObject(stored.attributes).created ?? updated,
      updated,
    },
  };
}

/** An imported certificate's own facts take the place of what the request's policy says about them. */
export function importedPolicy(
  given: Json | undefined,
  material: CertificateMaterial,
  contentType: string,
): JsonObject {
  const { kty = null, crv, n } = material.publicKey;
  const size: JsonObject = crv ? { crv } : { key_size: Buffer.from(asText(n), "base64url").length * 8 };
  const validity_months = Math.round((material.notAfter - material.notBefore) / (30.44 * 86_400));
  return {
    ...asObject(given),
    key_props: { ...asObject(asObject(given).key_props), kty, ...size },
    secret_props: { contentType },
    x509_props: { subject: material.subject, validity_months },
  };
}
