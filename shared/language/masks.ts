// What plans and views show in place of a value. Copied back into a stack, a mask would overwrite the real thing.
import { isObject, type Json, type Path } from "../core/json.ts";

const MASK = String.raw`\((?:sensitive|known after apply)\)`;

/** The whole text, a string in JSON text, or the value of a `name=value` pair. Prose may use the same words. */
const AS_A_VALUE = new RegExp(String.raw`^\s*${MASK}\s*$|[:,[]\s*"${MASK}"\s*[,\]}]|\w=${MASK}(?:[;&,]|$)`);

export const MASK_REFUSAL =
  "holds a mask, (sensitive) or (known after apply), which only stands for a value; give the value itself";

export function holdsMask(value: Json): boolean {
  return typeof value === "string" && AS_A_VALUE.test(value);
}

export function maskedPaths(value: Json): Path[] {
  if (holdsMask(value)) return [[]];
  const below = (step: string | number, child: Json): Path[] => maskedPaths(child).map((path) => [step, ...path]);
  if (Array.isArray(value)) return value.flatMap((item, index) => below(index, item));
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => below(key, item)) : [];
}
