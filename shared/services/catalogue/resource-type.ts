// Joins a definition and its driver into what the engine sees.
import { member, valueAt, type JsonObject, type Path } from "../../core/json.ts";
import { InputError, type InputProblem } from "../../core/problems.ts";
import { identityOf, placeholdersOf, segmentObjection } from "../addresses.ts";
import type { Address, Cost, Difference, Driver, FieldRules, Observation, ResourceType } from "../../model/driver.ts";
import type { Definition } from "./definition.ts";
import { expiryOf, outagesOf } from "./outages.ts";
import { fieldOf, findAll, replaced } from "../../core/field-patterns.ts";
import type { RestDriver, TypeLogic } from "../toolkit.ts";

/** Null is let through everywhere, since it also stands for a value that is not known until apply. */
function prepareBody(definition: Definition, address: Address, declared: JsonObject): JsonObject {
  const { names, fields, defaults } = definition;
  const problems: InputProblem[] = [];
  for (const pattern of fields.text) {
    for (const { path, value } of findAll(declared, pattern)) {
      if (value === null || typeof value === "string") continue;
      const message =
        typeof value === "object"
          ? "must be a string; to store JSON, write {$json: …}"
          : `must be a string, not a ${typeof value}; put it in quotes, or use to_string() in an expression`;
      problems.push({ path, message });
    }
  }
  let body = defaults ? { ...defaults, ...declared } : declared;
  if (names.in_body !== undefined) {
    const given = fieldOf(declared, names.in_body) ?? address.name;
    const agrees = names.ignore_case && typeof given === "string" && given.toLowerCase() === address.name.toLowerCase();
    if (given !== address.name && !agrees) {
      problems.push({
        path: names.in_body,
        message: `must be the resource's name, "${address.name}", or be left out`,
      });
    }
    body = replaced(body, names.in_body, address.name);
  }
  if (problems.length > 0) throw new InputError(problems);
  return body;
}

function referencesOf(
  definition: Definition,
  address: Address,
  body: JsonObject,
  definitionOf: (type: string) => Definition | undefined,
): string[] {
  if (definition.references.length === 0) return [];
  const values = placeholdersOf(definition, address);
  const applies = (path: Path, where: Record<string, string> = {}): boolean => {
    const holder = valueAt(body, path.slice(0, -1));
    return Object.entries(where).every(([key, wanted]) => [member(holder, key)].flat().includes(wanted));
  };
  return definition.references.flatMap(({ type, field, where, parameter = "" }) => {
    const target = definitionOf(type);
    const names = field
      ? findAll(body, field).flatMap(({ path, value }) => (applies(path, where) ? value : []))
      : [values[parameter]];
    return names.flatMap((name) =>
      target && typeof name === "string" && !segmentObjection(name, true)
        ? identityOf(target, address.endpoint, { ...values, name })
        : [],
    );
  });
}

function costOf(definition: Definition, address: Address, live: Observation): Cost {
  const offered = (write: Definition["create"]): boolean =>
    write && (write.only_versions?.includes(address.apiVersion) ?? true);
  const how = live.state === "present" ? definition.update : definition.create;
  if (how && offered(how)) return how.note === undefined ? {} : { note: how.note };
  if (live.state === "present" && offered(definition.create) && definition.delete) {
    return { replace: true, note: "the service cannot update it in place" };
  }
  const versions = how && how.only_versions ? `, except in API version ${how.only_versions.join(" or ")}` : "";
  return { impossible: `The service has no call to ${live.state === "present" ? "change" : "create"} it${versions}` };
}

/** A patch leaves alone what it does not name. Any other update replaces the whole resource. */
function keptIn({ update, fields }: Definition): string[][] {
  if (fields.kept) return fields.kept.map((name) => [name]);
  return !update || update.method === "PATCH" || update.send.endsWith("_patch") ? [] : [[]];
}

function omittedFromUpdate({ update }: Definition, differences: Difference[]): Difference[] {
  const omitted = update ? update.omit : [];
  return differences.filter(({ path, after }) => after !== undefined && omitted.includes(String(path[0])));
}

/** If one of these is missing after a create, it is because it has yet to be sent. */
function sentOnlyInUpdates({ create, update }: Definition): string[][] {
  return create && update ? create.omit.filter((name) => !update.omit.includes(name)).map((name) => [name]) : [];
}

export function createResourceType(
  definition: Definition,
  parts: {
    rest: RestDriver;
    logic: TypeLogic;
    now: () => number;
    hasChildren: boolean;
    definitionOf: (type: string) => Definition | undefined;
  },
): ResourceType {
  const { rest, logic, definitionOf } = parts;
  const { fields, conditional } = definition;
  if ("finish" in logic || "afterRebuild" in logic) {
    throw new Error("finish and afterRebuild are never called; write them as steps and perform");
  }
  const rules: FieldRules = {
    secret: fields.secret,
    writeOnly: fields.write_only,
    readOnly: fields.read_only,
    unordered: fields.unordered,
    ordered: fields.ordered,
    closed: fields.closed,
    json: fields.json,
    immutable: fields.immutable,
    permanent: fields.permanent,
    kept: keptIn(definition),
    returned: [...fields.returned, ...(logic.write ? [] : sentOnlyInUpdates(definition))],
  };
  // A listing cannot stand in for a driver's own way of reading.
  const lists = definition.list?.complete && !logic.read && !definition.id_field;
  const driver: Driver = {
    read: logic.read?.bind(logic) ?? rest.read,
    readMany: logic.readMany?.bind(logic) ?? (lists ? rest.readMany : undefined),
    write: logic.write?.bind(logic) ?? rest.write,
    remove: logic.remove?.bind(logic) ?? rest.remove,
    poll: logic.poll?.bind(logic) ?? rest.poll,
    perform: logic.perform?.bind(logic) ?? (() => Promise.reject(new Error("it has steps, but no perform"))),
  };

  return {
    name: definition.name,
    driver,
    holdsData: definition.holds_data,
    canDelete: definition.delete !== false,
    softDeletes: definition.soft_deletes,
    conditional: {
      create: conditional.includes("create"),
      update: conditional.includes("update"),
      delete: conditional.includes("delete"),
    },
    expires: definition.expires,
    blocksRebuild: definition.blocks_rebuild,
    hasChildren: parts.hasChildren,
    undeletableInUse: definition.undeletable_in_use,
    rates: definition.rates,
    versioned: definition.versioned,
    keyHeader: definition.auth.kind === "api_key" ? definition.auth.header.toLowerCase() : undefined,
    serviceDefaults: (body, held) => [...(logic.serviceDefaults?.(body, held) ?? []), ...definition.service_defaults],
    outages: (live) => outagesOf(definition, live, parts.now()),
    expiresAt: (live) => expiryOf(definition, live),
    startsStopped: definition.out_of_service.some(({ at_first: atFirst }) => atFirst),
    keepsHidden: logic.keepsHidden,
    patchesAllDeclared: definition.update !== false && definition.update.send === "merge_patch",
    generated: logic.generated,
    sentinelValue: logic.sentinelValue,
    isSnapshot: logic.isSnapshot,
    copies: logic.copies,
    fills: logic.fills,
    relays: logic.relays,
    switchDelayMs: logic.switchDelayMs,
    watched: fields.watched,
    secretOutputs: [...fields.secret, ...fields.secret_outputs],
    prepare: (address, body) => prepareBody(definition, address, logic.prepare?.(address, body) ?? body),
    rules(address, body) {
      const extra = logic.rules?.(address, body);
      if (!extra) return rules;
      const joined = { ...rules };
      for (const key of Object.keys(rules) as (keyof FieldRules)[])
        joined[key] = [...rules[key], ...(extra[key] ?? [])];
      return joined;
    },
    references(address, body) {
      const named = [
        ...referencesOf(definition, address, body, definitionOf),
        ...(logic.references?.(address, body) ?? []),
      ];
      return named.length === 0 ? named : [...new Set(named)].filter((identity) => identity !== address.identity);
    },
    steps: (change) => logic.steps?.(change) ?? [],
    cost: (address, body, live, differences) => ({
      ...costOf(definition, address, live),
      ...(!logic.write && live.state === "present" && { unsent: omittedFromUpdate(definition, differences) }),
      ...logic.cost?.(address, body, live, differences),
    }),
  };
}
