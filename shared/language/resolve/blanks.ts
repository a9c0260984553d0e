// A secret that a pipeline failed to supply arrives as blank text, which would overwrite the real one.
import { findAll } from "../../core/field-patterns.ts";
import { member, valueAt, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import type { Address, ResourceType } from "../../model/driver.ts";

/** Azure Pipelines leaves `$(name)` as it is where it has no such variable. */
const BLANK = /^\s*(?:\$\([\w.-]+\)\s*)?$/;

export function isBlank(value: Json | undefined): boolean {
  return typeof value === "string" && BLANK.test(value);
}

/** `sensitive` are the places in `body` that the stack marks as secret. */
export function refuseBlankSecrets(
  type: ResourceType,
  address: Address,
  body: JsonObject,
  sensitive: Path[],
  reportProblem: ReportProblem,
): void {
  const ofType = type
    .rules(address, body)
    .secret.flatMap((pattern) => findAll(body, pattern))
    // Synapse wraps a secret as `{ type: SecureString, value }`.
    .map(({ path, value }) => (member(value, "value") === undefined ? path : [...path, "value"]));
  const blanks = [...ofType, ...sensitive].filter((path) => isBlank(valueAt(body, path)));
  for (const path of new Map(blanks.map((blank) => [JSON.stringify(blank), blank])).values()) {
    reportProblem(path, "is a secret, and is empty or an unexpanded $(variable); give it a value, or leave it out");
  }
}
