// Spells data in the stack language, for import and export, so that reading it gives the same data back.
import { isObject, type Json, type Path } from "../core/json.ts";
import { directiveOf } from "./expressions/template.ts";

/** The name of the stack's value that is to stand at a place, if the data there must not be written out. */
export type ValueNamer = (path: Path, data: Json) => string | undefined;

const escapedText = (text: string): string => text.replaceAll("${{", () => "$${{");

/** A key is never a directive, nor taken for bad indentation, once its first character comes from an expression. */
function escapedKey(key: string): string {
  const isMisread = directiveOf({ [key]: null }) !== undefined || key.startsWith("\u00A0");
  return isMisread ? `\${{ '${key.charAt(0)}' }}${escapedText(key.slice(1))}` : escapedText(key);
}

export function literal(data: Json, valueFor?: ValueNamer, path: Path = []): Json {
  const name = valueFor?.(path, data);
  if (name !== undefined) return `\${{ values.${name} }}`;
  if (typeof data === "string") return escapedText(data);
  if (Array.isArray(data)) return data.map((item, index) => literal(item, valueFor, [...path, index]));
  if (!isObject(data)) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, item]) => [escapedKey(key), literal(item, valueFor, [...path, key])]),
  );
}
