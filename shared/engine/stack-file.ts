// Writes what a stack manages as a stack file again: references worked out, and each secret an input to supply.
import { formatPath, isObject, sameJson, type Json, type JsonObject, type Path } from "../core/json.ts";
import { secretPathsOf } from "../planning/mask.ts";
import type { Catalogue } from "../services/contract.ts";
import type { Spec } from "../stack/model.ts";
import { needsOf, type Book } from "./stack/book.ts";

function plainKey(key: string, taken: Set<string>): string {
  const base = key.replace(/\W+/g, "_").replace(/^(?=\d)|_$/g, (match) => (match === "" ? "_" : "")) || "resource";
  let name = base;
  for (let n = 2; taken.has(name); n++) name = `${base}_${String(n)}`;
  taken.add(name);
  return name;
}

/** Text is escaped so that it stays text; `secret` gives the expression that stands for a secret place. */
function written(value: Json, secret: (path: Path, value: Json) => string | undefined, path: Path = []): Json {
  const expression = secret(path, value);
  if (expression !== undefined) return expression;
  if (typeof value === "string") return value.replaceAll("${{", () => "$${{");
  if (Array.isArray(value)) return value.map((item, i) => written(item, secret, [...path, i]));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, written(item, secret, [...path, key])]));
}

function argumentsOf(spec: Spec): Record<string, unknown> {
  const { address, retry, timeouts, headers = {}, query = {}, ignoreChanges, whenDeleteBlocked: blocked } = spec;
  const lifecycle = {
    ignore_changes: ignoreChanges?.some((path) => path.length === 0) ? "all" : ignoreChanges?.map(formatPath),
    prevent_destroy: spec.preventDestroy,
  };
  return {
    type: address.apiVersion === "" ? address.type : `${address.type}@${address.apiVersion}`,
    parent_id: address.plainHttp ? `http://${address.parent}` : address.parent,
    name: address.name || undefined,
    label: address.label,
    body: spec.body,
    response_export_values: spec.exports,
    ignore_casing: spec.ignoreCasing,
    ignore_missing_property: spec.reportMissing && false,
    locks: spec.locks,
    retry: retry && {
      error_message_regex: retry.patterns,
      interval_seconds: retry.intervalSeconds,
      max_interval_seconds: retry.maxIntervalSeconds,
      multiplier: retry.multiplier,
      randomization_factor: retry.randomizationFactor,
    },
    timeouts:
      timeouts && Object.fromEntries(Object.entries(timeouts).map(([name, ms]) => [name, `${String(ms / 1000)}s`])),
    ...Object.fromEntries(Object.entries(headers).map(([operation, map]) => [`${operation}_headers`, map])),
    ...Object.fromEntries(Object.entries(query).map(([operation, map]) => [`${operation}_query_parameters`, map])),
    adopt: true,
    on_drift: spec.repair && "repair",
    on_delete: spec.onDelete,
    when_delete_blocked: blocked && { error_regex: blocked.pattern, update: blocked.update },
    lifecycle: (lifecycle.ignore_changes ?? lifecycle.prevent_destroy) && lifecycle,
  };
}

export function stackFileOf(book: Book, catalogue: Catalogue): JsonObject {
  const managed = book
    .entries()
    .flatMap((entry) => (entry.applied && !entry.retired ? [{ entry, spec: entry.applied.spec }] : []));
  const taken = new Set<string>();
  const keys = new Map(managed.map(({ entry }) => [entry.declaration.key, plainKey(entry.declaration.key, taken)]));
  const inputs = new Set<string>();
  const resources = managed.map(({ entry, spec }): [string, Json] => {
    const key = keys.get(entry.declaration.key) ?? "";
    const type = catalogue.find(spec.address.type);
    const secrets = (type ? secretPathsOf(type, spec, spec.body) : [[]]).map((path) => ["body", ...path]);
    const secret = (path: Path, value: Json): string | undefined => {
      const elsewhere =
        path[0] !== "body" && typeof value === "string" && /_headers$|_parameters$|^when_/.test(String(path[0]));
      const hidden = elsewhere
        ? spec.secretTexts?.some((text) => value.includes(text))
        : secrets.some((place) => sameJson(place, path));
      return hidden ? `\${{ values.${plainKey([key, ...path.slice(1)].join("_"), inputs)} }}` : undefined;
    };
    const needs = needsOf(entry)
      .flatMap((need) => [need, ...book.members(need)])
      .flatMap((need) => keys.get(need) ?? []);
    const declared = { ...argumentsOf(spec), depends_on: needs.length > 0 ? needs : undefined };
    return [key, written(JSON.parse(JSON.stringify(declared)) as Json, secret)];
  });
  return {
    stack: book.name,
    ...(inputs.size > 0 && { sensitive_values: [...inputs] }),
    resources: Object.fromEntries(resources),
  };
}
