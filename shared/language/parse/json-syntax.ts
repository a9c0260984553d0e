import { printParseErrorCode, visit } from "jsonc-parser";
import type { InputProblem } from "../../core/problems.ts";
import { LIMITS } from "../limits.ts";
import { positionAt } from "./positions.ts";

const CAUSES: Record<string, string> = {
  InvalidCommentToken: "JSON has no comments; remove this one, or use YAML",
  InvalidSymbol: "this is neither a value nor punctuation; text needs straight double quotes",
  PropertyNameExpected: "a name in double quotes is expected; is there a comma too many?",
};

/** The first fault, with its place and without quoting the text. `lenient` allows comments and trailing commas. */
export function jsonProblem(text: string, lenient: boolean): InputProblem | undefined {
  let problem: InputProblem | undefined;
  let depth = 0;
  function stop(offset: number, message: string): never {
    problem = { path: [], message, ...positionAt(text, offset) };
    throw new SyntaxError(message);
  }
  const enter = (offset: number): void => {
    depth++;
    if (depth > LIMITS.depth) stop(offset, `nested more than ${LIMITS.depth} levels deep`);
  };
  const leave = (): void => {
    depth--;
  };
  const onError = (code: Parameters<typeof printParseErrorCode>[0], offset: number): void => {
    const name = printParseErrorCode(code);
    stop(offset, `not valid JSON: ${CAUSES[name] ?? name.replace(/\B[A-Z]/g, " $&").toLowerCase()}`);
  };
  try {
    const visitor = { onError, onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave };
    visit(text, visitor, { allowTrailingComma: lenient, disallowComments: !lenient });
  } catch (error) {
    if (problem === undefined) throw error;
  }
  return problem;
}
