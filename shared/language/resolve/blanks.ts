// A secret that a pipeline failed to supply arrives as blank text, which would overwrite the real one.
import { findAll } from "../../core/field-patterns.ts";
import { member, valueAt, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import type { Address, ResourceType } from "../../model/driver.ts";

const NAME = String.raw`\s*[A-Za-z_][\w.:-]*\s*`;

/** What pipelines and their token replacers leave where they have no such variable, and what their logs show of one. */
const PLACEHOLDERS = [
  String.raw`\$\(${NAME}\)`,
  String.raw`\$\{${NAME}\}`,
  String.raw`\$?\{\{${NAME}\}\}`,
  String.raw`#\{${NAME}\}#?`,
  String.raw`\*{3,}`,
];
const BLANK = new RegExp(`^(?:${PLACEHOLDERS.join("|")})?$`);

export function isBlank(value: Json | undefined): boolean {
  return typeof value === "string" && BLANK.test(value.trim());
}

/** The first blank text in a value. */
export function blankIn(value: Json | undefined): Path | undefined {
  if (typeof value !== "object" || value === null) return isBlank(value) ? [] : undefined;
  for (const [step, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const below = blankIn(child);
    if (below !== undefined) return [step, ...below];
  }
  return undefined;
}

/** `sensitive` are the places in `body` that the stack marks as secret. */
export function blankSecretsIn(type: ResourceType, address: Address, body: JsonObject, sensitive: Path[]): Path[] {
  const ofType = type
    .rules(address, body)
    .secret.flatMap((pattern) => findAll(body, pattern))
    // Synapse wraps a secret as `{ type: SecureString, value }`.
    .map(({ path, value }) => (member(value, "value") === undefined ? path : [...path, "value"]));
  const blanks = [...ofType, ...sensitive].filter((path) => isBlank(valueAt(body, path)));
  return [...new Map(blanks.map((blank) => [JSON.stringify(blank), blank])).values()];
}

export function refuseBlankSecrets(
  type: ResourceType,
  address: Address,
  body: JsonObject,
  sensitive: Path[],
  reportProblem: ReportProblem,
): void {
  for (const path of blankSecretsIn(type, address, body, sensitive)) {
    reportProblem(path, "is a secret, and is empty or an unexpanded $(variable); give it a value, or leave it out");
  }
}
