import { InputError } from "./problems.ts";

interface Keyed {
  key: string;
  group?: string;
}

/** `*` is any text and `?` any one character; brackets are ordinary, since keys such as `flags["a"]` have them. */
export function matchesGlob(glob: string, text: string): boolean {
  let [g, t, star, resume] = [0, 0, -1, 0];
  while (t < text.length) {
    if (glob[g] === "*") [star, resume] = [g++, t];
    else if (glob[g] === "?" || glob[g] === text[t]) [g, t] = [g + 1, t + 1];
    else if (star < 0) return false;
    else [g, t] = [star + 1, ++resume];
  }
  while (glob[g] === "*") g++;
  return g === glob.length;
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
