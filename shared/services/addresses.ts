// From a type, a parent and a name to one checked address, and from an address to the paths of its calls.
import { LRUCache } from "lru-cache";
import { InputError, type InputProblem } from "../core/problems.ts";
import type { Address, AddressInput } from "../model/driver.ts";
import type { Definition } from "./catalogue/definition.ts";
import { tidyEndpoint, type HostPolicy } from "./http/hosts.ts";

/** The values of a template's `{placeholders}`. */
export type Placeholders = Record<string, string | undefined>;

const MAX_NAME_LENGTH = 1024;

/** Why `text` cannot be one step of a path. Some gateways decode a path before they resolve it, hence the last rule. */
export function segmentObjection(text: string, slashes = false): string | undefined {
  if (text === "") return "must not be empty";
  if (text.length > MAX_NAME_LENGTH) return `must not be longer than ${String(MAX_NAME_LENGTH)} characters`;
  if (/[\p{Cc}\p{Cs}]/u.test(text)) return "must not contain control characters or broken Unicode";
  if (/(^|[/\\])\.\.?([/\\;]|$)/.test(text)) return 'must not be or contain the path step "." or ".."';
  if (!slashes && /[/\\]/.test(text)) return "must not contain a slash";
  if (/%(25)*(2e|2f|5c)/i.test(text)) return "must not contain a percent-encoded dot or slash";
  return undefined;
}

/** By template: its text and the names of its placeholders, in turn. */
const partsByTemplate = new LRUCache<string, string[]>({
  max: 1000,
  memoMethod: (template) => template.split(/\{(\w+)\}/),
});

/** Encodes each value as one path segment; within an OData literal, `('{name}')`, its quotes are doubled too. */
export function fill(template: string, values: Placeholders): string {
  const parts = partsByTemplate.memo(template);
  let filled = parts[0] ?? "";
  for (let i = 1; i < parts.length; i += 2) {
    const key = parts[i] as string;
    const value = values[key];
    if (value === undefined) filled += `{${key}}`;
    else filled += encodeURIComponent(parts[i - 1]?.endsWith("'") ? value.replaceAll("'", "''") : value);
    filled += parts[i + 1] as string;
  }
  return filled;
}

/** Ids are read by people, and these two need no escape in a path. */
function readable(path: string): string {
  return path.replaceAll("%3A", ":").replaceAll("%40", "@");
}

function matchParent(template: string, segments: string[]): Placeholders | undefined {
  const steps = template.split("/").slice(1);
  if (steps.length !== segments.length) return undefined;
  const values: Placeholders = {};
  for (const [i, step] of steps.entries()) {
    if (step.startsWith("{")) values[step.slice(1, -1)] = segments[i];
    else if (step.toLowerCase() !== segments[i]?.toLowerCase()) return undefined;
  }
  return values;
}

export function placeholdersOf(definition: Definition, address: Address): Placeholders {
  const segments = address.parent.split("/").slice(1).map(decodeURIComponent);
  return { ...matchParent(definition.parent, segments), name: address.name, version: address.apiVersion };
}

/** A resource whose id the service assigns is known by its name all the same. */
export function identityOf(definition: Definition, endpoint: string, values: Placeholders, label?: string): string {
  const path = readable(fill(definition.parent + definition.path, { ...values, id: values.name, version: undefined }));
  const identity = endpoint + (definition.names.ignore_case ? path.toLowerCase() : path);
  return label === undefined ? identity : `${identity}?label=${encodeURIComponent(label)}`;
}

export function exampleParent({ hosts, parent }: Definition): string {
  return (hosts[0]?.host.replace("*", "{account}").replace("*", "{region}") ?? "{host}") + parent;
}

interface Parent {
  endpoint: string;
  plainHttp: boolean;
  values: Placeholders;
}

/** Returns the reason as text where `parentId` will not do. */
export function parseParent(definition: Definition, hosts: HostPolicy, parentId: string): Parent | string {
  const [, scheme, rest = ""] = /^(?:([a-z]+):\/\/)?(.*?)\/?$/is.exec(parentId.trim()) ?? [];
  const [host = "", ...encoded] = rest.split("/");
  const endpoint = tidyEndpoint(host);
  if (endpoint === undefined || /[?#]/.test(rest) || !/^https?$/i.test(scheme ?? "https")) {
    return `must be a host and its path, like ${exampleParent(definition)}, with no user name, query or fragment`;
  }
  const plainHttp = scheme?.toLowerCase() === "http";
  const objection = hosts.objection(endpoint, plainHttp);
  if (objection) return objection;

  let segments: string[];
  try {
    segments = encoded.map(decodeURIComponent);
  } catch {
    return "has a % that is not a valid escape; write it as %25";
  }
  for (const segment of segments) {
    const fault = segmentObjection(segment);
    if (fault) return `each step of the path ${fault}`;
  }
  for (const template of [definition.parent, ...definition.parent_also]) {
    const values = matchParent(template, segments);
    if (values) return { endpoint, plainHttp, values };
  }
  return `must have the form ${exampleParent(definition)} for ${definition.name}`;
}

function nameObjection({ names, path }: Definition, { name, isPattern }: AddressInput): string | undefined {
  if (names.fixed !== undefined) {
    const agrees = !name || !path.includes("{name}") || name.toLowerCase() === names.fixed.toLowerCase();
    return agrees ? undefined : `must be "${names.fixed}" for this type, or be left out`;
  }
  if (name === undefined) return "is required for this type";
  const fault = segmentObjection(name, names.slashes);
  if (fault !== undefined || isPattern || !names.pattern || names.pattern.test(name)) return fault;
  return `${JSON.stringify(name)} is not a valid name: it must ${names.rule ?? `match ${names.pattern.source}`}`;
}

function labelObjection(definition: Definition, label: string | undefined): string | undefined {
  if (label === undefined) return undefined;
  if (!definition.names.labels) return `${definition.name} has no labels`;
  return /^[^\p{Cc}\p{Cs}]{1,256}$/u.test(label) ? undefined : "must be at most 256 characters, none of them a control";
}

/** Returns the function that checks and builds this type's addresses. */
export function createLocator(
  definition: Definition,
  hosts: HostPolicy,
): (input: AddressInput, apiVersion: string) => Address {
  // A stack's resources mostly share their parent.
  let last: { parentId: string; parent: Parent | string } | undefined;

  return (input, apiVersion) => {
    if (last?.parentId !== input.parent_id) {
      last = { parentId: input.parent_id, parent: parseParent(definition, hosts, input.parent_id) };
    }
    const { parent } = last;
    const label = input.label === "" || input.label === "\0" ? undefined : input.label;
    const problems: InputProblem[] = [];
    const report = (argument: string, message: string | undefined): void => {
      if (message !== undefined) problems.push({ path: [argument], message });
    };
    if (typeof parent === "string") report("parent_id", parent);
    report("name", nameObjection(definition, input));
    report("label", labelObjection(definition, label));
    if (typeof parent === "string" || problems.length > 0) throw new InputError(problems);

    const { endpoint } = parent;
    const name = definition.names.fixed ?? input.name ?? "";
    const values = { ...parent.values, name, id: name, version: apiVersion };
    const tidyParent = endpoint + readable(fill(definition.parent, values));
    return {
      type: definition.name,
      apiVersion,
      endpoint,
      parent: tidyParent,
      name,
      ...(label !== undefined && { label }),
      id: tidyParent + readable(fill(definition.path, values)),
      identity: identityOf(definition, endpoint, values, label),
      ...(parent.plainHttp && { plainHttp: true }),
    };
  };
}
