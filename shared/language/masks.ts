// What plans and views show in place of a value. Copied back into a stack, a mask would overwrite the real thing.
import { isObject, type Json, type Path } from "../core/json.ts";

const MASK = String.raw`\((?:sensitive|known after apply)\)`;

/** Where a mask stands as a value. Prose may use the same words. */
const AS_A_VALUE = new RegExp(
  [
    String.raw`^\s*${MASK}\s*$`,
    // A string in JSON text, escaped or not.
    String.raw`[:,[]\s*\\?["']${MASK}\\?["']\s*[,\]}]`,
    // The value of a setting, as in a connection string or a query.
    String.raw`\w ?= ?(?:${MASK}[ \t]*(?:[;&,"'\r\n]|$)|\\?["'{]${MASK}\\?["'}])`,
    // The password in an address.
    String.raw`[:/]${MASK}@`,
    // A header's credential.
    String.raw`\b(?:Bearer|Basic|SharedAccessSignature) ${MASK}(?:["'\\\r\n]|$)`,
    // A line of YAML.
    String.raw`(?:password|secret|key|token): ${MASK}(?:[\r\n]|$)`,
  ].join("|"),
  "i",
);

export const MASK_REFUSAL =
  "holds a mask, (sensitive) or (known after apply), which only stands for a value; give the value itself";

export function holdsMask(value: Json): boolean {
  return typeof value === "string" && value.includes("(") && AS_A_VALUE.test(value);
}

export function maskedPaths(value: Json): Path[] {
  if (typeof value === "string") return holdsMask(value) ? [[]] : [];
  const children = Array.isArray(value) ? value.entries() : isObject(value) ? Object.entries(value) : [];
  const paths: Path[] = [];
  for (const [step, child] of children) for (const path of maskedPaths(child)) paths.push([step, ...path]);
  return paths;
}
