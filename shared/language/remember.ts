/** Caches a parser's results, and starts afresh once the texts add up to `capacity` characters. */
export function remember<T>(parse: (text: string) => T, capacity = 1_000_000): (text: string) => T {
  const results = new Map<string, T>();
  let size = 0;
  return (text) => {
    const cached = results.get(text);
    if (cached !== undefined) return cached;
    const result = parse(text);
    size += text.length;
    if (size > capacity) {
      results.clear();
      size = 0;
    } else results.set(text, result);
    return result;
  };
}
