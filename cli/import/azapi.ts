// `azapi_data_plane_resource`, whose arguments a stack takes under the same names.
import { createHash } from "node:crypto";
import { isObject, member, parseJson, type Json, type JsonObject, type Path } from "../../shared/core/json.ts";
import { parsePath } from "../../shared/language/parse/paths.ts";
import { filled, KEY_VALUES, textIn, NotImportable, type ConvertedResource } from "./found.ts";
import type { TerraformInstance } from "./terraform-state.ts";

const OPERATIONS = ["create", "read", "update", "delete"];
const HEADERS = OPERATIONS.map((operation) => `${operation}_headers`);
const QUERIES = OPERATIONS.map((operation) => `${operation}_query_parameters`);
const AS_THEY_ARE = ["response_export_values", "replace_triggers_refs", "locks", ...HEADERS, ...QUERIES];
const RETRY_DEFAULTS = { interval_seconds: 10, max_interval_seconds: 180, multiplier: 1.5, randomization_factor: 0.5 };
const CREDENTIAL_NAME = /authoriz|key|token|secret|passw|cookie|credential|^sig$|signature|^code$/i;
const NO_SENSITIVE_BODY = createHash("sha256").update("null").digest("base64");

export function fromDataPlaneResource(instance: TerraformInstance, note: (message: string) => void): ConvertedResource {
  const { attributes, schemaVersion, sensitive } = instance;
  if (schemaVersion > 2) throw new NotImportable(`Its schema version, ${schemaVersion}, is newer than Trimtab reads.`);
  const type = textIn(attributes, "type");
  const name = typeof attributes.name === "string" && attributes.name !== "" ? attributes.name : undefined;
  const settings = settingsOf(attributes);
  const isKeyValue = type.toLowerCase().startsWith(`${KEY_VALUES.toLowerCase()}@`);
  const label = isKeyValue ? takeLabel(settings, note) : undefined;

  const versioned = Object.keys(isObject(attributes.sensitive_body_version) ? attributes.sensitive_body_version : {});
  if (hadSensitiveBody(instance)) note("It had a sensitive_body, which no state holds. Declare that again.");
  return {
    type,
    parent_id: textIn(attributes, "parent_id"),
    name: isKeyValue && name !== undefined ? decodedKey(name) : name,
    label,
    body: bodyOf(attributes.body),
    secretPaths: [
      ...sensitive.flatMap(([first, ...rest]) => (first === "body" ? [rest] : [])),
      ...versioned.map((text) => parsePath(text) ?? [text]),
    ],
    settings: withoutCredentials(settings, sensitive, note),
  };
}

/** Schema version 0 holds the body as JSON text, and version 1 may. */
function bodyOf(stored: Json | undefined): JsonObject {
  if (stored == null || stored === "") return {};
  const body = typeof stored === "string" ? parseJson(stored) : stored;
  if (!isObject(body)) throw new NotImportable("Its body is not a JSON object.");
  return body;
}

function settingsOf(attributes: JsonObject): JsonObject {
  const { retry, timeouts, replace_triggers_external_values: trigger } = attributes;
  const unusual = Object.entries(isObject(retry) ? retry : {}).filter(
    ([name, value]) => value !== member(RETRY_DEFAULTS, name),
  );
  return {
    ...filled({
      ...Object.fromEntries(AS_THEY_ARE.map((name) => [name, attributes[name]])),
      ignore_casing: attributes.ignore_casing === true ? true : null,
      ignore_missing_property: attributes.ignore_missing_property === false ? false : null,
      schema_validation_enabled: attributes.schema_validation_enabled === false ? false : null,
      retry: filled(Object.fromEntries(unusual)),
      timeouts: isObject(timeouts) ? filled(timeouts) : null,
    }),
    // Only null switches this trigger off; an empty value is a value.
    ...(trigger != null && { replace_triggers_external_values: trigger }),
  };
}

/** Moves the label out of the four query maps. The resource lives where it was created. */
function takeLabel(settings: JsonObject, note: (message: string) => void): string | undefined {
  const labels = QUERIES.map((name) => {
    const query = settings[name];
    if (!isObject(query)) return undefined;
    const { label: given, ...others } = query;
    settings[name] = others;
    const label = member(given, 0);
    return typeof label === "string" && !["", "\0", "%00"].includes(label) ? label : undefined;
  });
  if (labels.some((label) => label !== labels[0]))
    note("Its four query maps disagree on the label; that of create is used.");
  return labels[0];
}

/** AzAPI puts the name into the URL as it is, so people write a flag's `/` as `%2F`. No real key holds a `%`. */
function decodedKey(name: string): string {
  try {
    return decodeURIComponent(name);
  } catch {
    throw new NotImportable("Its name has a % that is not an escape.");
  }
}

function withoutCredentials(settings: JsonObject, sensitive: Path[], note: (message: string) => void): JsonObject {
  const kept = Object.entries(settings).flatMap(([argument, value]): [string, Json][] => {
    const marks = sensitive.filter(([first]) => first === argument);
    const isSafe = (name: string, secret: boolean): boolean => {
      if (secret) note(`${name} may be a secret and was left out. Declare it again from a sensitive value.`);
      return !secret;
    };
    if (!isObject(value) || ![...HEADERS, ...QUERIES].includes(argument)) {
      return isSafe(argument, marks.length > 0) ? [[argument, value]] : [];
    }
    const entries = Object.entries(value).filter(([name]) =>
      isSafe(`${argument}.${name}`, CREDENTIAL_NAME.test(name) || marks.some(([, key = name]) => key === name)),
    );
    return entries.length > 0 ? [[argument, Object.fromEntries(entries)]] : [];
  });
  return Object.fromEntries(kept);
}

/** Without a version map, the provider keeps a hash of `sensitive_body`: of `null` when there was none. */
function hadSensitiveBody({ providerData }: TerraformInstance): boolean {
  const decoded = (value: Json | undefined): Json | undefined =>
    typeof value === "string" ? parseJson(Buffer.from(value, "base64").toString()) : undefined;
  const hash = member(decoded(member(decoded(providerData), "sensitive_body")), "hash");
  return hash !== undefined && hash !== NO_SENSITIVE_BODY;
}
