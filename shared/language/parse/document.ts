import { setMember, type Json, type Path } from "../../core/json.ts";
import type { InputProblem } from "../../core/problems.ts";
import { LIMITS, megabytes, NODE_SIZE } from "../limits.ts";
import { INEXACT_NUMBER, isExactNumber, spellingProblem } from "./numbers.ts";

/** A scalar that does not print the way it was written: `1.10`, `010`, `True`, `~`. */
export class SpelledScalar {
  readonly source: string;
  readonly value: number | boolean | null;

  constructor(source: string, value: number | boolean | null) {
    this.source = source;
    this.value = value;
  }
}

const NUMERIC_ARGUMENTS = new Set<unknown>(["body", "sensitive_body", "retry", "when_delete_blocked"]);

/** Services keep these members of a body as text, whatever they are sent. */
function isKeptAsText([first, ...rest]: Path): boolean {
  return first === "tags" || (first === "value" && rest.length === 0);
}

/** The part of a path that lies inside a resource, a lookup or a set of defaults. Empty for any other path. */
function insideBlock([section, ...rest]: Path): Path {
  if (section === "resources" || section === "data") return rest.slice(1);
  if (section === "defaults") return rest.slice(rest[0] === "by_type" ? 2 : 0);
  return section === "resource" ? rest : [];
}

function staysNumber(path: Path): boolean {
  const [argument, ...inside] = insideBlock(path);
  return NUMERIC_ARGUMENTS.has(argument) && !isKeptAsText(inside);
}

function isArgument(path: Path): boolean {
  const inside = insideBlock(path);
  return inside.length === (inside[0] === "lifecycle" && inside.length > 1 ? 2 : 1);
}

export const LEFT_BLANK = "is empty, as if the file were cut short; if you mean none, write null, {} or []";

/**
 * Holds a parsed document to the limits and the rules for numbers, and copies it so that no two places share an alias.
 * Later steps may recurse freely once it has passed.
 */
export function checkDocument(document: unknown, at: Path = []): { value: Json; problems: InputProblem[] } {
  const problems: InputProblem[] = [];
  const path: Path = [];
  let size = 0;
  let stopped = false;

  function reportProblem(message: string, place: Path = path): null {
    problems.push({ path: [...place], message });
    stopped ||= problems.length >= LIMITS.problems;
    return null;
  }

  function stop(message: string): null {
    stopped = true;
    return reportProblem(message, path.slice(0, 3));
  }

  function child(step: string | number, value: unknown): Json {
    path.push(step);
    const copy = visit(value);
    path.pop();
    return copy;
  }

  function visit(value: unknown): Json {
    if (stopped) return null;
    size += NODE_SIZE + (typeof value === "string" ? value.length : 0);
    if (size > LIMITS.stackSize) return stop(`over the limit of ${megabytes(LIMITS.stackSize)}, counting every alias`);
    if (typeof value === "number") return isExactNumber(value) ? value : reportProblem(INEXACT_NUMBER);
    if (typeof value !== "object" || value === null) return value as Json;
    if (value instanceof SpelledScalar) {
      if (value.source === "" && isArgument([...at, ...path])) return reportProblem(LEFT_BLANK);
      if (typeof value.value !== "number") return value.value;
      const problem = spellingProblem(value.source, staysNumber([...at, ...path]));
      return problem === undefined ? value.value + 0 : reportProblem(problem);
    }
    if (path.length >= LIMITS.depth) return stop(`nested more than ${LIMITS.depth} levels deep`);
    if (Array.isArray(value)) return value.map((item, index) => child(index, item));
    const copy: Record<string, Json> = {};
    for (const key of Object.keys(value)) {
      size += key.length;
      const item = (value as Record<string, unknown>)[key];
      if (item !== undefined) setMember(copy, key, child(key, item));
    }
    return copy;
  }

  return { value: visit(document), problems };
}
