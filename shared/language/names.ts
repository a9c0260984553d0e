import { parseJson } from "../core/json.ts";

export const STACK_NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
export const STACK_NAME_RULE = "must be 1 to 100 letters, digits, '-', '_' or '.', starting with a letter or digit";

export function isStackName(text: string): boolean {
  return STACK_NAME.test(text);
}

export function instanceKey(group: string, key: string): string {
  return `${group}[${JSON.stringify(key)}]`;
}

/** The inverse of `instanceKey`; undefined for any other key. */
export function splitKey(key: string): { group: string; member: string } | undefined {
  const bracket = key.indexOf('["');
  if (bracket < 1 || !key.endsWith('"]')) return undefined;
  const member = parseJson(key.slice(bracket + 1, -1));
  return typeof member === "string" ? { group: key.slice(0, bracket), member } : undefined;
}
