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

/** The name of a `for_each` resource stands for all its instances. */
export function matchesKey(globs: string[] | undefined, { key, group }: Keyed): boolean {
  return globs?.some((glob) => glob === group || matchesGlob(glob, key)) ?? false;
}

/** A pattern that is itself a key means only that key. One that matches nothing is refused, as a likely slip. */
export function selectKeys(option: string, patterns: string[] = [], known: Keyed[]): (item: Keyed) => boolean {
  const keys = new Set(patterns.length > 0 ? known.map(({ key }) => key) : []);
  const exact = new Set(patterns.filter((pattern) => keys.has(pattern)));
  const globs = patterns.filter((pattern) => !exact.has(pattern));
  const idle = globs.filter((glob) => !known.some((item) => matchesKey([glob], item)));
  if (idle.length === 0) return (item) => exact.has(item.key) || matchesKey(globs, item);
  throw new InputError(
    idle.map((glob) => ({ path: [option], message: `nothing in the stack matches ${JSON.stringify(glob)}` })),
  );
}
