import type { Json } from "../../shared/core/json.ts";

/** Shorter texts turn up everywhere by chance. */
const SHORTEST = 8;

/** Tells whether a text contains one of the secrets, in a time that does not grow with their number. */
export function secretSpotter(values: (Json | undefined)[]): (text: string) => boolean {
  const secrets = new Set(
    values.filter((value) => typeof value === "string").filter(({ length }) => length >= SHORTEST),
  );
  const lengthsByStart = new Map<string, Set<number>>();
  for (const secret of secrets) {
    const start = secret.slice(0, SHORTEST);
    lengthsByStart.set(start, (lengthsByStart.get(start) ?? new Set<number>()).add(secret.length));
  }
  return (text) => {
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      for (const length of lengthsByStart.get(text.slice(at, at + SHORTEST)) ?? []) {
        if (secrets.has(text.slice(at, at + length))) return true;
      }
    }
    return false;
  };
}
