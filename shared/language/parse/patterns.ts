import { RE2JS } from "re2js";
import { messageOf } from "../../core/problems.ts";
import { LIMITS } from "../limits.ts";
import { remember } from "../remember.ts";

const compile = remember((pattern) => RE2JS.compile(pattern), 100_000);

/** Whether the text has a match anywhere, as Go's `regexp.MatchString` would say, in linear time. */
export function matchesPattern(goRegex: string, text: string): boolean {
  return compile(goRegex).matcher(text).find();
}

export function patternProblem(goRegex: string): string | undefined {
  if (goRegex.length > LIMITS.patternLength) return `a pattern may have at most ${LIMITS.patternLength} characters`;
  try {
    compile(goRegex);
    return undefined;
  } catch (error) {
    return `is not a regular expression in Go syntax (${messageOf(error)})`;
  }
}
