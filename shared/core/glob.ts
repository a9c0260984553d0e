import { InputError } from "./problems.ts";

interface Keyed {
  key: string;
  group?: string;
}

/** `*` is any text and `?` any one character; brackets are ordinary, since keys such as `flags["a"]` have them. */
export function matchesGlob(glob: string, text: string): boolean {
  let globAt = 0;
  let textAt = 0;
  /** The latest `*`, and where the text that it has taken so far ends. Earlier stars never need to take more. */
  let star: { at: number; takenUntil: number } | undefined;
  while (textAt < text.length) {
    if (glob[globAt] === "*") {
      star = { at: globAt, takenUntil: textAt };
      globAt++;
    } else if (glob[globAt] === "?" || glob[globAt] === text[textAt]) {
      globAt++;
      textAt++;
    } else if (star === undefined) {
      return false;
    } else {
      // Let the star take one more character, and try the rest again.
      star.takenUntil++;
      globAt = star.at + 1;
      textAt = star.takenUntil;
    }
  }
  while (glob[globAt] === "*") globAt++;
  return globAt === glob.length;
}

/** Some keys of a stack. */
export interface KeySelection {
  keys: string[];
  /** The name of a `for_each` resource stands for all its instances. */
  globs: string[];
}

/** A pattern that is itself a key means only that key, whatever characters it has. */
export function selectionOf(patterns: string[] | undefined, isKey: (pattern: string) => boolean): KeySelection {
  const all = patterns ?? [];
  return { keys: all.filter(isKey), globs: all.filter((pattern) => !isKey(pattern)) };
}

export function isSelected(selection: KeySelection | undefined, { key, group }: Keyed): boolean {
  if (selection === undefined) return false;
  return selection.keys.includes(key) || selection.globs.some((glob) => glob === group || matchesGlob(glob, key));
}

/** Refuses a pattern that matches nothing, as a likely slip. */
export function selectKeys(option: string, patterns: string[] | undefined, known: Keyed[]): KeySelection {
  const keys = new Set(patterns?.length ? known.map(({ key }) => key) : []);
  const selection = selectionOf(patterns, (pattern) => keys.has(pattern));
  const idle = selection.globs.filter((glob) => !known.some((item) => isSelected({ keys: [], globs: [glob] }, item)));
  if (idle.length === 0) return selection;
  throw new InputError(
    idle.map((glob) => ({ path: [option], message: `nothing in the stack matches ${JSON.stringify(glob)}` })),
  );
}
