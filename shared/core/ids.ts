import { hash, randomUUID } from "node:crypto";

export function randomId(): string {
  return randomUUID().replaceAll("-", "");
}

/** Unkeyed, so only for names and for what is stored sealed. */
export function digest(text: string): string {
  return hash("sha256", text).slice(0, 32);
}
