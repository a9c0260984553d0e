import type { Catalogue } from "../services/contract.ts";
import { reopen } from "./closure.ts";
import type { Declaration, Resolution, Scope } from "./model.ts";
import { orInvalid, sourceOf } from "./source.ts";
import { buildSpec } from "./spec.ts";

/** Works a declaration out against what is known of the resources that it depends on. */
export function resolve(declaration: Declaration, scope: Scope, catalogue: Catalogue): Resolution {
  if (declaration.spec !== undefined) return { kind: "resolved", spec: declaration.spec };
  const source = sourceOf(declaration);
  const block = source?.arguments;
  if (source === undefined || block === undefined) throw new Error(`${declaration.key} has neither spec nor source`);
  const lookup = declaration.lookup === true;
  const resolution = orInvalid((complain) => buildSpec(block, lookup, reopen(source, scope), catalogue, complain));
  return resolution ?? { kind: "invalid", message: "its type cannot be worked out" };
}
