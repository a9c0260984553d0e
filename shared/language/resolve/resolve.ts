import type { JsonObject } from "../../core/json.ts";
import type { Catalogue } from "../../model/driver.ts";
import { reopen } from "./closure.ts";
import type { Declaration, Resolution, Scope } from "../../model/stack.ts";
import { orInvalid, sourceOf } from "./source.ts";
import { buildSpec } from "./spec.ts";

const NO_TYPE: Resolution = { kind: "invalid", message: "its type cannot be worked out" };

/** Works a declaration out against what is known of the resources that it depends on. */
export function resolve(declaration: Declaration, scope: Scope, catalogue: Catalogue): Resolution {
  if (declaration.spec !== undefined) return { kind: "resolved", spec: declaration.spec };
  const source = sourceOf(declaration);
  const block = source?.arguments;
  if (source === undefined || block === undefined) throw new Error(`${declaration.key} has neither spec nor source`);
  const lookup = declaration.lookup === true;
  const build = (given: JsonObject, known: Scope): Resolution =>
    orInvalid((reportProblem) => buildSpec(given, lookup, reopen(source, known), catalogue, reportProblem)) ?? NO_TYPE;

  const resolution = build(block, scope);
  if (resolution.kind !== "invalid") return resolution;
  // A mistake that shows with nothing known would have been refused, so this was stored by a release without body
  // schemas. It must still be checked for drift and repaired.
  const nothingKnown: Scope = { get: (key) => scope.get(key) && {}, members: (group) => scope.members(group) };
  const predatesSchemas = build(block, nothingKnown).kind === "invalid";
  return predatesSchemas ? build({ ...block, schema_validation_enabled: false }, scope) : resolution;
}
