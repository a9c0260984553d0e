// The bodies of a vault's types, after Azure/azure-rest-api-specs, specification/keyvault/data-plane.
import { z } from "zod";
import type { ReportProblem } from "../../core/problems.ts";
import { isoDate, members, oneOf, textMap, type BodySchema, type DraftBody } from "../../model/body-schema.ts";

const text = z.string();
const texts = z.array(text);
const each = (names: string[], schema: z.ZodType): Record<string, z.ZodType> =>
  Object.fromEntries(names.map((name) => [name, schema]));

/** The end of the year 9999. A larger number is a date in milliseconds. */
const LAST_SECOND = 253_402_300_799;
const DATE_RULE = "must be a date such as 2030-01-31 or 2030-01-31T12:00:00Z, or seconds since 1970";
const date = z.union([z.int().min(0).max(LAST_SECOND, DATE_RULE), isoDate], DATE_RULE);
const duration = text.regex(/^P(?=.)[\dYMWDTHS.]*$/, "must be an ISO 8601 duration, such as P90D");

const TIMESTAMPS = ["created", "updated"];
const BOOKKEEPING = [...TIMESTAMPS, "recoveryLevel", "recoverableDays"];
const DATES = [
  ["attributes", "exp"],
  ["attributes", "nbf"],
];

const enabled = z.boolean().describe("Whether it can be used");
const validity = {
  enabled,
  exp: date.describe("When it expires: ISO 8601, or seconds since 1970"),
  nbf: date.describe("When it becomes valid: ISO 8601, or seconds since 1970"),
};
const attributes = members(validity, { setByService: BOOKKEEPING });
const undatedAttributes = members({ enabled }, { setByService: BOOKKEEPING });

/** The vault has one call to make an object and one to import it, and each drops the members of the other. */
function checkImport(marker: string, onlyWith: string[], onlyWithout: string[]): BodySchema["check"] {
  return (draft: DraftBody, reportProblem: ReportProblem) => {
    const has = (name: string): boolean => draft.body[name] != null || !draft.isKnown([name]);
    const [misplaced, message] = has(marker)
      ? [onlyWithout, `is ignored in an import, which takes it from ${marker}`]
      : [onlyWith, `is only for an import, which needs ${marker}`];
    for (const name of misplaced.filter(has)) reportProblem([name], message);
  };
}

export const SECRET_BODY: BodySchema = {
  members: members(
    { value: text.describe("The secret"), contentType: text.max(255), attributes, tags: textMap },
    { setByService: ["id", "kid", "managed", "previousVersionId"] },
  ),
  dates: DATES,
};

const kty = oneOf("RSA", "RSA-HSM", "EC", "EC-HSM", "oct", "oct-HSM", "AKP", "AKP-HSM").describe("The type of key");
const crv = oneOf("P-256", "P-256K", "P-384", "P-521").describe("The elliptic curve");
const keySize = z.int().positive().describe("In bits, such as 2048");
const operations = z.array(oneOf("encrypt", "decrypt", "sign", "verify", "wrapKey", "unwrapKey", "import", "export"));
const KEY_PARTS = ["n", "e", "d", "dp", "dq", "qi", "p", "q", "k", "key_hsm", "x", "y"];

export const KEY_BODY: BodySchema = {
  members: members(
    {
      kty,
      key_size: keySize,
      crv,
      public_exponent: z.int().positive(),
      alg: text.describe("The algorithm of an AKP key"),
      key_ops: operations,
      key: members({ kty, crv, key_ops: operations, ...each(KEY_PARTS, text) }, { setByService: ["kid"] }).describe(
        "A JSON web key to import",
      ),
      Hsm: z.boolean().describe("Whether to import it into an HSM"),
      release_policy: members({ contentType: text, immutable: z.boolean(), data: text }),
      attributes: members(
        { ...validity, exportable: z.boolean(), external_key: members({}, { required: { id: text } }) },
        { setByService: [...BOOKKEEPING, "hsmPlatform", "attestation", "key_size"] },
      ),
      tags: textMap,
    },
    { setByService: ["id", "managed"] },
  ),
  added: [
    { place: ["release_policy"], since: "7.3" },
    { place: ["attributes", "exportable"], since: "7.3" },
    { place: ["attributes", "external_key"], since: "2026-01-01-preview" },
    { place: ["alg"], since: "2026-05-01-preview" },
  ],
  dates: DATES,
  check: checkImport("key", ["Hsm"], ["kty", "key_size", "crv", "public_exponent", "key_ops"]),
};

export const ROTATION_POLICY_BODY: BodySchema = {
  members: members(
    {
      lifetimeActions: z.array(
        members({
          trigger: members({ timeAfterCreate: duration, timeBeforeExpiry: duration }),
          // The vault takes any letter case.
          action: members({
            type: z.union([oneOf("Rotate", "Notify"), text.regex(/^(rotate|notify)$/i)], "must be Rotate or Notify"),
          }),
        }),
      ),
      attributes: members(
        { expiryTime: duration.describe("How long a new version lasts") },
        { setByService: TIMESTAMPS },
      ),
    },
    { setByService: ["id"] },
  ),
};

const keyUsage = oneOf(
  "digitalSignature",
  "nonRepudiation",
  "keyEncipherment",
  "dataEncipherment",
  "keyAgreement",
  "keyCertSign",
  "cRLSign",
  "encipherOnly",
  "decipherOnly",
);

const certificatePolicy = members(
  {
    issuer: members({ name: text.describe("Self, Unknown or an issuer"), cty: text, cert_transparency: z.boolean() }),
    key_props: members({ kty, key_size: keySize, crv, exportable: z.boolean(), reuse_key: z.boolean() }),
    secret_props: members({ contentType: oneOf("application/x-pkcs12", "application/x-pem-file") }),
    x509_props: members(
      {
        subject: text.describe("A distinguished name, such as CN=example.com"),
        sans: members(each(["dns_names", "emails", "upns", "uris", "ipAddresses"], texts)),
        ekus: texts,
        key_usage: z.array(keyUsage),
        validity_months: z.int().min(0),
      },
      { setByService: ["basic_constraints"] },
    ),
    lifetime_actions: z.array(
      members({
        trigger: members({ lifetime_percentage: z.int().min(1).max(99), days_before_expiry: z.int().positive() }),
        action: members({ action_type: oneOf("AutoRenew", "EmailContacts") }),
      }),
    ),
    attributes,
    platformManaged: members({ certificateUsage: text, metadata: z.looseObject({}) }),
  },
  { setByService: ["id"] },
);

export const CERTIFICATE_BODY: BodySchema = {
  members: members(
    {
      policy: certificatePolicy,
      value: text.describe("What to import: PEM, or PFX in base64"),
      pwd: text.describe("The password of what is imported"),
      preserveCertOrder: z.boolean(),
      attributes,
      tags: textMap,
    },
    { setByService: ["id", "kid", "sid", "x5t", "cer", "pending"] },
  ),
  added: [
    { place: ["preserveCertOrder"], since: "7.6" },
    { place: ["policy", "x509_props", "sans", "uris"], since: "2025-06-01-preview" },
    { place: ["policy", "x509_props", "sans", "ipAddresses"], since: "2025-06-01-preview" },
    { place: ["policy", "platformManaged"], since: "2026-03-01-preview" },
  ],
  dates: [...DATES, ...DATES.map((place) => ["policy", ...place])],
  check: checkImport("value", ["pwd"], []),
};

export const ISSUER_BODY: BodySchema = {
  members: members(
    {
      provider: text,
      credentials: members({ account_id: text, pwd: text }),
      org_details: members(
        { id: text, admin_details: z.array(members(each(["first_name", "last_name", "email", "phone"], text))) },
        { setByService: ["zip"] },
      ),
      attributes: undatedAttributes,
    },
    { setByService: ["id"] },
  ),
};

export const CONTACTS_BODY: BodySchema = {
  members: members({ contacts: z.array(members(each(["email", "name", "phone"], text))) }, { setByService: ["id"] }),
};

export const STORAGE_BODY: BodySchema = {
  members: members(
    {
      resourceId: text,
      activeKeyName: text,
      autoRegenerateKey: z.boolean(),
      regenerationPeriod: duration,
      attributes: undatedAttributes,
      tags: textMap,
    },
    { setByService: ["id"] },
  ),
};

export const SAS_BODY: BodySchema = {
  members: members(
    {
      templateUri: text,
      sasType: oneOf("account", "service"),
      validityPeriod: duration,
      attributes: undatedAttributes,
      tags: textMap,
    },
    { setByService: ["id", "sid"] },
  ),
};
