// Values that `ignore_changes` leaves to others and that the declaration does not give. Only the service has them.
import { findAll } from "../../core/field-patterns.ts";
import { formatPath, valueAt, type JsonObject } from "../../core/json.ts";
import type { Spec } from "../../model/stack.ts";

/** What a resource that is made anew from `spec` would lack, in words. Undefined if nothing. */
export function undeclaredContent(spec: Spec, held: JsonObject | undefined): string | undefined {
  const fields = (spec.ignoreChanges ?? [])
    .flatMap((path) => findAll(held ?? {}, path.length === 0 ? ["*"] : path.map(String)))
    .filter(({ path, value }) => typeof value === "string" && value !== "" && valueAt(spec.body, path) === undefined)
    .map(({ path }) => formatPath(path));
  return fields.length > 0 ? `its ${fields.join(", ")}, which is ignored and not declared` : undefined;
}
