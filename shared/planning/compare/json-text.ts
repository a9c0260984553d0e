// JSON held in a string, read and written back without changing any number.
import { randomUUID } from "node:crypto";
import { isObject, parseJson, type Json, type JsonObject } from "../../core/json.ts";

/** A number that a double would respell (`1.10`, 2^53 + 1) is held as a string with this prefix. */
const LITERAL = `${randomUUID()}:`;
const QUOTED_LITERAL = new RegExp(`"${LITERAL}([^"]*)"`, "g");
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|[[\]{}]/g;
const MAX_DEPTH = 64;

/** The object or list that a string holds. Undefined for anything else, which is then plain text. */
export function parseJsonText(text: Json | undefined): JsonObject | Json[] | undefined {
  if (typeof text !== "string" || !/^\s*[[{]/.test(text)) return undefined;
  const parsed = parseJson(text);
  if (parsed === undefined) return undefined;
  let depth = 0;
  let deepest = 0;
  const exact = text.replace(TOKEN, (token) => {
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (!token.startsWith('"') && String(Number(token)) !== token) return `"${LITERAL}${token}"`;
    deepest = Math.max(deepest, depth);
    return token;
  });
  if (deepest > MAX_DEPTH) return undefined;
  return (exact.length === text.length ? parsed : JSON.parse(exact)) as JsonObject | Json[];
}

export function writeJsonText(value: Json): string {
  return JSON.stringify(value).replace(QUOTED_LITERAL, "$1");
}

/** A part of a parsed text as ordinary JSON, for showing: respelled numbers become their digits. */
export function withPlainNumbers(value: Json): Json {
  if (typeof value === "string") return value.startsWith(LITERAL) ? value.slice(LITERAL.length) : value;
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withPlainNumbers(item)]));
}

/** `50.0` as 50. Fifteen digits always fit a double; longer numbers stay as they were written. */
export function byMagnitude(value: Json | undefined): Json | undefined {
  if (typeof value !== "string" || !value.startsWith(LITERAL)) return value;
  const digits = value.slice(LITERAL.length);
  return /^-?[\d.]{1,16}$/.test(digits) && digits.includes(".") ? Number(digits) : value;
}
