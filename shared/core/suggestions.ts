// What someone who misspelt a name may have meant.
import { distance } from "fastest-levenshtein";

export function nearest(word: string, known: Iterable<string>): string | undefined {
  const wanted = word.slice(0, 200).toLowerCase();
  let best: { name: string; edits: number } | undefined;
  for (const name of known) {
    const edits = distance(wanted, name.toLowerCase());
    if (best === undefined || edits < best.edits) best = { name, edits };
  }
  return best?.name;
}

/** The end of a message about an unknown name. */
export function suggestion(word: string, known: Iterable<string>): string {
  const name = nearest(word, known);
  return name === undefined ? "" : `; the nearest known name is "${name}"`;
}
