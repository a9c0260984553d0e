// YAML or JSON text to a value, refusing whatever would not arrive as it was written.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import * as yaml from "js-yaml";
import type { Json, Path } from "../../core/json.ts";
import { InputError, type InputProblem } from "../../core/problems.ts";
import { checkDocument, LEFT_BLANK, SpelledScalar } from "./document.ts";
import { jsonProblem } from "./json-syntax.ts";
import { LIMITS, megabytes } from "../limits.ts";
import { emptyLastPlace, positionsIn } from "./positions.ts";

/** UTF-8, or UTF-16 with its byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError([{ path: [], message: "the text is not UTF-8 or UTF-16; save it as UTF-8" }]);
  }
}

/** Keeps the spelling of a scalar that would print differently, for `checkDocument` to judge and for keys to keep. */
function keepSpelling(tag: yaml.ScalarTagDefinition): yaml.ScalarTagDefinition {
  return yaml.defineScalarTag(tag.tagName, {
    ...tag,
    resolve(source, isExplicit, tagName) {
      const value = tag.resolve(source, isExplicit, tagName);
      // The library reads a number that overflows as text, which in JSON would change its type.
      if (value === yaml.NOT_RESOLVED) return tag.checkPattern(source) ? new SpelledScalar(source, Infinity) : value;
      const scalar = value as number | boolean | null;
      return String(scalar) === source ? scalar : new SpelledScalar(source, scalar);
    },
  });
}

const keyText = (key: unknown): unknown => (key instanceof SpelledScalar ? key.source : key);

const schema = yaml.CORE_SCHEMA.withTags(
  yaml.mergeTag,
  [yaml.nullCoreTag, yaml.boolCoreTag, yaml.intCoreTag, yaml.floatCoreTag].map(keepSpelling),
  yaml.defineMappingTag<Record<string, unknown>>(yaml.mapTag.tagName, {
    create: yaml.mapTag.create,
    identify: yaml.mapTag.identify,
    keys: yaml.mapTag.keys,
    get: yaml.mapTag.get,
    has: (map, key) => yaml.mapTag.has(map, keyText(key)),
    addPair: (map, key, value) =>
      typeof key === "string" && key.startsWith("\u00A0")
        ? "this key is indented wrongly"
        : yaml.mapTag.addPair(map, keyText(key), value),
  }),
);

/** The library's own message shows the lines around the fault, and some reasons quote a word; either may be a secret. */
function syntaxProblem({ reason, mark }: yaml.YAMLException, text: string): InputProblem {
  let message = reason;
  if (/\btag\b/i.test(reason)) message = "tags are not supported; put text that starts with ! in quotes";
  else if (/alias/.test(reason)) message = "an alias names no anchor; put text that starts with * in quotes";
  else if (/maxDepth/.test(reason)) message = `it is nested more than ${LIMITS.depth} levels deep`;
  else if (/null byte/.test(reason)) message = "it holds a null byte; save it as UTF-8";
  else if (/duplicated mapping key/.test(reason)) {
    const key = /^["']?([^\n]{1,200}?)["']?\s*:[\s"[{\d]/.exec(text.slice(mark?.position).slice(0, 210))?.[1];
    message = `a duplicate key${key === undefined ? "" : `, ${JSON.stringify(key)}`}; a map can have it only once`;
  } else if (/escape|hexadecimal/.test(reason)) message += "; inside double quotes, write a backslash twice";
  else if (mark && text.slice(mark.position - mark.column, mark.position + 3).includes("${{")) {
    message += "; put a ${{ … }} in quotes when it is inside { } or [ ], or has a colon in it";
  }
  if (/^(?:[ \t]*|[^\n:]*:)\u00A0/m.test(text)) message += "; the file has a no-break space where a space belongs";
  if (/^```/m.test(text)) message += "; remove the ``` lines";
  const position = mark ? { line: mark.line + 1, column: mark.column + 1 } : {};
  return { path: [], message: `not valid YAML or JSON: ${message}`, ...position };
}

/**
 * Text that starts as JSON must be JSON, since YAML would take a comment or a misspelt `true` in it for text.
 * Undefined where only the YAML parser can tell whether it has a duplicate key or a respelled number.
 */
function parseCompactJson(text: string): unknown {
  if (!/^\s*\{\s*["/]/.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? value : undefined;
  } catch {
    throw new InputError([jsonProblem(text, false) ?? { path: [], message: "not valid JSON" }]);
  }
}

function parseYaml(text: string): unknown {
  let documents: unknown[];
  try {
    documents = yaml.loadAll(text, { schema, maxDepth: LIMITS.depth + 8, maxTotalMergeKeys: 20 * LIMITS.resources });
  } catch (error) {
    if (error instanceof yaml.YAMLException) throw new InputError([syntaxProblem(error, text)]);
    throw error;
  }
  const filled = documents.filter((document) => !(document instanceof SpelledScalar && document.source === ""));
  if (filled.length <= 1) return filled[0] ?? null;
  throw new InputError([{ path: [], message: "there are several YAML documents; remove the --- between them" }]);
}

/** A colon or a dash, then at most an anchor, the opening of a block of text, and a comment. */
const AWAITS_VALUE = /(?::|^\s*-)(?:\s+&\S+)?(?:\s+[|>][-+\d]*)?(?:\s+#.*|\s*)$/;

/** YAML has no closing mark, so text that is cut after a colon is valid, and reads as a request to clear that member. */
function cutShortAt(text: string): Path | undefined {
  const lastLine = text.split(/[\r\n]/).findLast((line) => !/^\s*(?:#|$)/.test(line));
  return AWAITS_VALUE.test(lastLine ?? "") ? emptyLastPlace(text) : undefined;
}

/** `at` is where in a stack the text's value will stand, which decides whether its numbers can end up as text. */
export function parseText(text: string, at: Path = []): Json {
  if (text.length > LIMITS.stackSize) {
    throw new InputError([{ path: [], message: `the text is over the limit of ${megabytes(LIMITS.stackSize)}` }]);
  }
  const source = text.replace(/^\uFEFF/, "");
  const json = parseCompactJson(source);
  const { value, problems } = checkDocument(json ?? parseYaml(source), at);
  const cut = json === undefined && problems.length === 0 ? cutShortAt(source) : undefined;
  if (cut !== undefined) problems.push({ path: cut, message: LEFT_BLANK });
  if (problems.length === 0) return value;
  const find = positionsIn(source);
  throw new InputError(problems.map((problem) => ({ ...problem, ...find(problem.path) })));
}
