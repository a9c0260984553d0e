// Slips in bodies that App Configuration and Key Vault would take without a word.
import { describe, expect, it } from "vitest";
import { parseRequest, compileRequest } from "../../shared/language/compile/request.ts";
import { CANARY, catalogue, compile, declared, key, problems, refusal, resolved, scopeOf, secret } from "./support.ts";

const REFERENCE = "application/vnd.microsoft.appconfig.keyvaultref+json;charset=utf-8";
const LATE = "${{ resources.db.output.id }}";
const db = secret("db", { body: { value: "v" }, response_export_values: ["id"] });

const inVault = (type: string, body: object) => secret("a", { type: `Microsoft.KeyVault/vaults/${type}`, body });
const flag = (value: unknown) => key(".appconfig.featureflag/beta", { body: { value } });
const reference = (value: unknown) => key("a", { body: { content_type: REFERENCE, value } });
const stackOf = (a: object) => ({ resources: { db, a } });
const bodyOf = (a: object) => resolved(compile(stackOf(a)), "a").body;
const filtered = (name: string, parameters: object) => flag({ conditions: { client_filters: [{ name, parameters }] } });

// prettier-ignore
const SLIPS: [object, RegExp][] = [
  [secret("a", { body: { value: "v", content_type: "text" } }), /body\.content_type: .*"contentType"/],
  [secret("a", { body: { attributes: { expires: 1 } } }), /attributes\.expires: .*"exp"/],
  [secret("a", { body: { not_before: 1 } }), /not_before: .*"attributes\.nbf"/],
  [secret("a", { sensitive_body: { valeu: "v" } }), /a\.sensitive_body\.valeu: .*"value"/],
  [secret("a", { body: { attributes: { exp: "2030-02-30" } } }), /exp: must be a date/],
  [secret("a", { body: { attributes: { exp: 1_900_000_000_000 } } }), /exp: must be a date/],
  [inVault("keys@7.4", { kty: "RSA", key_ops: ["wrapkey"] }), /key_ops.*"wrapKey"/],
  [inVault("keys@7.4", { key: { kty: "RSA" }, key_ops: ["sign"] }), /key_ops: is ignored in an import/],
  [inVault("keys/rotationpolicy@7.4", { lifetime_actions: [] }), /"lifetimeActions"/],
  [inVault("certificates@7.4", { policy: { x509_props: { sans: { dnsNames: [] } } } }), /"dns_names"/],
  [inVault("certificates@7.4", { preserveCertOrder: true }), /needs API version 7\.6/],
  [inVault("certificates@7.6", { policy: { x509_props: { sans: { uris: ["a:b"] } } } }), /needs API version 2025-06-01/],
  [inVault("certificates/issuers@7.4", { credentials: { password: "p" } }), /"pwd"/],
  [{ ...inVault("certificates/contacts@7.4", { contacts: [{ mail: "a" }] }), name: "contacts" }, /"email"/],
  [inVault("storage@7.4", { resourceID: "r" }), /"resourceId"/],
  [{ ...inVault("storage/sas@7.4", { sasTyp: "account" }), parent_id: "shop.vault.azure.net/storage/s" }, /"sasType"/],
  [key("a", { body: { contentType: "text" } }), /"content_type"/],
  [key("a", { body: { description: "d" } }), /needs API version 2026-04-01/],
  [flag({ enabeld: true }), /value\.enabeld: .*"enabled"/],
  [flag('{"id": "beta", "enabeld": true}'), /value\.enabeld: .*"enabled"/],
  [flag('{"enabled": true}'), /value\.id: is required/],
  [flag("true"), /value: must be a map/],
  [flag({ variants: [{ name: "Big" }], allocation: { user: [{ variant: "Bog", users: [] }] } }), /lacks.*"Big"/],
  [flag({ allocation: { default_when_enabled: "Big" } }), /default_when_enabled: names a variant that the flag lacks/],
  [filtered("Microsoft.Targeting", { Audience: { DefaultRolloutPercentage: 5, User: [] } }), /"Users"/],
  [{ ...flag({}), body: { content_type: "application/json", value: {} } }, /content_type: must be/],
  [reference({ url: "https://shop.vault.azure.net/secrets/db" }), /value\.url: .*"uri"/],
  [reference({ uri: "shop.vault.azure.net/secrets/db" }), /uri: must be a secret's address/],
  [secret("a", { body: { value: LATE, content_type: LATE } }), /"contentType"/],
  [secret("a", { parent_id: LATE, body: { content_type: "text" } }), /"contentType"/],
  [flag({ description: LATE, enabeld: true }), /"enabled"/],
  [reference({ $json: { url: LATE } }), /value\.url: .*"uri"/],
];

describe("a body's schema", () => {
  it.each(SLIPS)("refuses %j, unless it is switched off", (resource, expected) => {
    expect(problems(stackOf(resource)).join("\n")).toMatch(expected);
    expect(compile(stackOf({ ...resource, schema_validation_enabled: false })).declarations).toHaveLength(2);
  });

  it.each([
    secret("a", { body: { id: "pasted", value: "v", tags: null, attributes: { created: 1, exp: LATE } } }),
    inVault("certificates@2025-07-01", { preserveCertOrder: true, policy: { x509_props: { sans: { uris: [] } } } }),
    inVault("keys/rotationpolicy@7.4", { lifetimeActions: [{ action: { type: "rotate" } }] }),
    flag({ variants: [{ name: LATE }], allocation: { default_when_enabled: "Big" } }),
    flag({ variants: [{ name: "Big" }], allocation: { percentile: [{ variant: "Big", from: 0, to: 50 }] } }),
    filtered("Browser", { Allowed: ["Edge"] }),
    reference({ $json: { uri: LATE } }),
    reference({ $json: LATE }),
  ])("accepts %j", (resource) => {
    expect(compile(stackOf(resource)).declarations).toHaveLength(2);
  });

  it("refuses a message", () => {
    const message = { action: "apply", stack: "s", key: "k", resource: flag({ enabeld: true }) };
    const told = refusal(() => compileRequest(parseRequest(message, catalogue), undefined, catalogue));
    expect(told.join()).toMatch(/resource\.body\.value\.enabeld: .*"enabled"/);
  });

  it("checks a value once it is known", () => {
    const stack = compile(stackOf(reference({ $json: { uri: LATE } })));
    const scope = scopeOf(stack, { db: { value: { id: "db" } } });
    expect(resolved(stack, "a", scope)).toMatchObject({
      kind: "invalid",
      message: expect.stringContaining("must be a secret's address"),
    });
  });

  it("still resolves a slip that was stored before there were schemas", () => {
    const stack = compile(stackOf({ ...reference({ $json: { url: LATE } }), schema_validation_enabled: false }));
    delete (declared(stack, "a").source as any).arguments.schema_validation_enabled;
    expect(resolved(stack, "a", scopeOf(stack, { db: { value: { id: "db" } } })).body.value).toBe('{"url":"db"}');
  });

  it("quotes nothing from inside a secret", () => {
    const value = { id: "beta", [CANARY]: 1, variants: [{ name: CANARY }], allocation: { default_when_enabled: "x" } };
    const given = { values: { text: JSON.stringify(value) }, sensitive_values: ["text"] };
    const told = problems({ ...given, ...stackOf(flag("${{ values.text }}")) }).join();
    expect(told).toMatch(/is not a known member/);
    expect(told).not.toContain(CANARY);
  });
});

describe("a vault's dates", () => {
  it.each(["2030-01-31", "2030-01-31T00:00:00Z", "2030-01-31T01:00:00.5+01:00", "2030-01-31T00:00:00", 1_896_048_000])(
    "may be written as %s, also beside what is not known",
    (date) => {
      const attributes = { exp: date, nbf: date };
      for (const resource of [
        secret("a", { body: { value: LATE, attributes } }),
        inVault("keys@7.4", { attributes }),
      ]) {
        expect(bodyOf(resource).attributes).toEqual({ exp: 1_896_048_000, nbf: 1_896_048_000 });
      }
    },
  );
});
