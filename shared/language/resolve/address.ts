import { member, overlaps, type Json } from "../../core/json.ts";
import { InputError, type InputProblem, type ReportProblem } from "../../core/problems.ts";
import { nearest } from "../../core/suggestions.ts";
import { RESOURCE_MANAGER } from "../../model/driver.ts";
import type { Address, AddressInput, Catalogue, ResourceIdInput, ResourceType } from "../../model/driver.ts";
import { DATA_PLANE_ARGUMENTS, OPERATIONS } from "../arguments.ts";
import { isKnown, type ArgumentValue } from "./read-arguments.ts";

const QUERIES = OPERATIONS.map((operation) => `${operation}_query_parameters`);

export function asText(value: Json | undefined): string | undefined {
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

export function findType(
  readings: Map<string, ArgumentValue>,
  catalogue: Catalogue,
  reportProblem: ReportProblem,
): ResourceType | undefined {
  const name = asText(readings.get("type")?.json);
  if (name === undefined) return undefined;
  const type = catalogue.find(readings.has("resource_id") ? RESOURCE_MANAGER : name);
  if (type !== undefined) return type;
  const [wanted = ""] = name.split("@");
  const closest = nearest(wanted, catalogue.names()) ?? "";
  reportProblem(
    ["type"],
    `unknown type ${JSON.stringify(wanted.slice(0, 200))}; the nearest known type is "${closest}"`,
  );
  return undefined;
}

function tryLocating(catalogue: Catalogue, input: AddressInput | ResourceIdInput): Address | InputProblem[] {
  try {
    return catalogue.locate(input);
  } catch (error) {
    if (error instanceof InputError) return error.problems;
    throw error;
  }
}

/**
 * AzAPI has no `label`, so its users repeat one in each query map. Left there, it would reach another item than the one
 * that Trimtab owns, so it is moved into the address.
 */
function foldLabel(
  readings: Map<string, ArgumentValue>,
  label: string | undefined,
  lookup: boolean,
  reportProblem: ReportProblem,
): string | undefined {
  const given = QUERIES.flatMap((name) => {
    const reading = readings.get(name);
    const keys = Object.keys(reading?.json ?? {}).filter((key) => key.toLowerCase() === "label");
    return reading === undefined ? [] : keys.map((key) => ({ name, key, reading }));
  });
  const labelIn = ({ key, reading }: (typeof given)[number]): string | undefined => {
    const values = member(reading.json, key) as Json[];
    return values.length === 1 && !reading.secretPaths.some((path) => overlaps(path, [key]))
      ? asText(values[0])
      : undefined;
  };
  const first = given.find(({ name }) => name === (lookup ? "read_query_parameters" : "create_query_parameters"));
  const folded = label ?? (first && labelIn(first));
  for (const entry of given) {
    if (folded === undefined || labelIn(entry) !== folded) {
      reportProblem(
        [entry.name, entry.key],
        "would address another item than the one declared; state the label once, as label",
      );
    }
    const others = Object.entries(entry.reading.json ?? {}).filter(([key]) => key.toLowerCase() !== "label");
    readings.set(entry.name, { ...entry.reading, json: Object.fromEntries(others) });
  }
  return folded;
}

export function locateOrReport(
  catalogue: Catalogue,
  input: AddressInput | ResourceIdInput,
  reportProblem: ReportProblem,
): Address | undefined {
  const found = tryLocating(catalogue, input);
  if (!Array.isArray(found)) return found;
  for (const { path, message } of found) reportProblem(path, message);
  return undefined;
}

function findByResourceId(
  readings: Map<string, ArgumentValue>,
  catalogue: Catalogue,
  reportProblem: ReportProblem,
): Address | undefined {
  for (const name of DATA_PLANE_ARGUMENTS)
    if (readings.has(name)) reportProblem([name], "cannot be used with resource_id");
  const [type, id, action] = ["type", "resource_id", "action"].map((key) => asText(readings.get(key)?.json));
  if (type === undefined || id === undefined) return undefined;
  return locateOrReport(catalogue, { type, resource_id: id, action }, reportProblem);
}

/** Undefined when it is wrong, which is reported, or not known yet. */
export function findAddress(
  readings: Map<string, ArgumentValue>,
  catalogue: Catalogue,
  lookup: boolean,
  reportProblem: ReportProblem,
): Address | undefined {
  if (readings.has("resource_id")) return findByResourceId(readings, catalogue, reportProblem);
  if (readings.has("action")) reportProblem(["action"], "needs resource_id");
  const [type, parent, name, label] = ["type", "parent_id", "name", "label"].map((key) =>
    asText(readings.get(key)?.json),
  );
  if (type === undefined) return undefined;
  const input: AddressInput = { type, parent_id: parent ?? "", name, label };
  const unknown = ["name", "label"].filter((key) => !isKnown(readings.get(key)));
  if (parent === undefined) unknown.push("parent_id");
  if (unknown.length > 0) {
    // What is wrong with the other parts will be wrong whatever these turn out to be.
    locateOrReport(catalogue, input, (path, message) => {
      if (!unknown.includes(String(path[0]))) reportProblem(path, message);
    });
    return undefined;
  }
  const queries = QUERIES.map((key) => readings.get(key)).filter((reading) => reading !== undefined);
  if (queries.length > 0 && !Array.isArray(tryLocating(catalogue, { ...input, label: "any" }))) {
    const mayNameLabel = ([first = "label"]: (string | number)[]): boolean => /^label$/i.test(String(first));
    if (queries.some(({ unknownPaths }) => unknownPaths.some(mayNameLabel))) return undefined;
    input.label = foldLabel(readings, label, lookup, reportProblem);
  }
  return locateOrReport(catalogue, input, reportProblem);
}
