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
export function matchesKey(globs: string[] | undefined, { key, group }: { key: string; group?: string }): boolean {
  return globs?.some((glob) => glob === group || matchesGlob(glob, key)) ?? false;
}
