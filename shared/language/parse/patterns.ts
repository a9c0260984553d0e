import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";
import { messageOf } from "../../core/problems.ts";
import { LIMITS } from "../limits.ts";

/** Bounded by the total length of the patterns. */
const compiled = new LRUCache<string, RE2JS>({
  maxSize: 100_000,
  sizeCalculation: (_, pattern) => pattern.length + 1,
  memoMethod: (pattern) => RE2JS.compile(pattern),
});

/** Whether the text has a match anywhere, as Go's `regexp.MatchString` would say, in linear time. */
export function matchesPattern(goRegex: string, text: string): boolean {
  return compiled.memo(goRegex).matcher(text).find();
}

export function patternProblem(goRegex: string): string | undefined {
  if (goRegex.length > LIMITS.patternLength) return `a pattern may have at most ${LIMITS.patternLength} characters`;
  try {
    compiled.memo(goRegex);
    return undefined;
  } catch (error) {
    return `is not a regular expression in Go syntax (${messageOf(error)})`;
  }
}
