// Parses JMESPath, and refuses the slips that it would otherwise turn into null.
import jmespath from "jmespath";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../core/problems.ts";
import { LIMITS } from "../limits.ts";
import { spellingProblem } from "../parse/numbers.ts";
import { callProblem } from "./functions.ts";
import { anchor, innerNames, nodesOf, regroup, type SyntaxNode, type Reference } from "./tree.ts";
import { ExpressionError } from "./value.ts";

interface Token {
  type: string;
  value: unknown;
  start: number;
}

// The library exports both, but its type definitions leave them out.
const library = jmespath as unknown as {
  compile(text: string): SyntaxNode;
  tokenize(text: string): (Token | undefined)[];
};

export interface Expression {
  text: string;
  tree: SyntaxNode;
  references: Reference[];
  /** Names inside projections and filters, which may have been meant as outer ones. */
  inner: string[][];
}

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`/gs;
/** The library lets a third colon pass. */
const FOUR_PART_SLICE = /\[[-\d\s]*(?::[-\d\s]*){3}/;
const COMPARATORS = new Set<unknown>(["EQ", "NE", "GT", "GTE", "LT", "LTE"]);
const OPERANDS = new Set<unknown>(["UnquotedIdentifier", "QuotedIdentifier", "Literal"]);
const CLOSERS = new Set<unknown>(["Rparen", "Rbracket", "Rbrace", "Flatten", "Current"]);
const CONTINUATIONS = new Set<unknown>(["Dot", "Lbracket", "Filter", "Flatten", "Colon"]);

const HINTS: [RegExp, string][] = [
  [/[‘’“”]/, "use straight quotes"],
  [/[\w\]]\[\s*["'A-Za-z_]/, `pick a member by name with a."b", or with lookup(a, each.key)`],
  [/\.\w+-\w|\.\d/, `a name with a dash, or one that starts with a digit, needs double quotes: resources."my-key".id`],
  [/(?<![=!<>])=(?!=)|===/, "compare with =="],
  [/[=<>(,|&]\s*-?\d/, "a number goes between backticks: `5`"],
  [/\b(and|or|not)\b/, "write &&, || and ! for and, or and not"],
  [/\s\?/, "for a choice, write: condition && 'this' || 'that'"],
  [/\+/, "join text by putting several ${{ … }} in one string"],
];

function isFixed(token: Token | undefined): boolean {
  return token?.type === "Literal" || (token?.type === "UnquotedIdentifier" && token.value === "null");
}

/** A double-quoted word is a member's name. Where it stands as text would, that is almost surely a slip. */
function isMeantAsText(tokens: Token[], index: number, insideCall: boolean): boolean {
  const before = tokens[index - 1];
  const after = tokens[index + 1];
  if (COMPARATORS.has(before?.type)) return !isFixed(tokens[index - 2]);
  if (COMPARATORS.has(after?.type)) {
    const other = tokens[index + 2];
    return !isFixed(other) && other?.type !== "QuotedIdentifier";
  }
  if (before?.type === "Lparen") return tokens[index - 2]?.value === "join";
  return before?.type === "Or" || (before?.type === "Comma" && insideCall);
}

export function textSlip(word: string): string {
  return `"${word}" in double quotes is the name of a member; for text write '${word}'`;
}

function checkTokens(tokens: Token[]): void {
  const open: string[] = [];
  for (const [index, { type, value }] of tokens.entries()) {
    const before = tokens[index - 1]?.type;
    if (OPERANDS.has(type) && (OPERANDS.has(before) || CLOSERS.has(before))) throw new Error("an operator is missing");
    if (type === "Number" && Number.isNaN(value)) throw new Error("there is no subtraction");
    if (["Lparen", "Lbracket", "Lbrace", "Filter"].includes(type)) open.push(type);
    else if (["Rparen", "Rbracket", "Rbrace"].includes(type)) open.pop();
    if (before === "Dot" || CONTINUATIONS.has(tokens[index + 1]?.type)) continue;
    if (type === "UnquotedIdentifier" && /^(true|false)$/i.test(String(value))) {
      const word = String(value);
      throw new ExpressionError(`a bare ${word} is the name of a member; write \`${word.toLowerCase()}\` in backticks`);
    }
    if (type === "QuotedIdentifier" && isMeantAsText(tokens, index, open.at(-1) === "Lparen")) {
      throw new ExpressionError(textSlip(String(value)));
    }
  }
}

function checkNumbers(text: string): void {
  for (const [quoted] of text.matchAll(QUOTED)) {
    if (!quoted.startsWith("`") || !/^`\s*[-\d[{]/.test(quoted)) continue;
    for (const [number] of quoted.replace(/"(?:[^"\\]|\\.)*"/g, "").matchAll(/-?\d[\d.eE+-]*/g)) {
      const problem = spellingProblem(number, true);
      if (problem !== undefined) throw new ExpressionError(problem);
    }
  }
}

/** The library undoes only the first escaped quote of a literal, and takes no carriage return. */
function respell(text: string): string {
  const literals = text.replace(QUOTED, (quoted) => {
    if (quoted.startsWith('"')) return quoted;
    const quote = quoted.charAt(0);
    const content = quoted.slice(1, -1).replace(/\\./gs, (escape) => (escape[1] === quote ? quote : escape));
    return `\`${(quote === "'" ? JSON.stringify(content) : content).replaceAll("`", "\\u0060")}\``;
  });
  return literals.replaceAll("\r", " ");
}

function parse(text: string): Expression {
  const bare = text.replace(QUOTED, "''");
  if (/['"`]/.test(text.replace(QUOTED, "")))
    throw new ExpressionError("the expression has a quote that is not closed");
  if (FOUR_PART_SLICE.test(bare)) throw new ExpressionError("a slice has at most three parts: [start:stop:step]");
  let tree: SyntaxNode;
  try {
    const source = respell(text);
    const tokens = library.tokenize(source);
    if (tokens.length > LIMITS.expressionTokens) throw new ExpressionError("the expression is too long; use locals");
    if (!tokens.every((token) => token !== undefined)) throw new Error("a single =");
    checkTokens(tokens);
    tree = regroup(library.compile(source));
  } catch (error) {
    if (error instanceof ExpressionError) throw error;
    const hint = HINTS.find(([pattern]) => pattern.test(bare))?.[1];
    // The library's reasons go on to quote the token, and JSON's the literal.
    const reason =
      error instanceof SyntaxError ? "a literal is not JSON" : /^[^:(]*/.exec(messageOf(error))?.[0].trim();
    const detail = error instanceof TypeError || /EOF/.test(messageOf(error)) ? "it ends too soon" : reason;
    throw new ExpressionError(`not a valid JMESPath expression: ${hint ?? detail ?? ""}`);
  }
  checkNumbers(text);
  for (const node of nodesOf(tree)) {
    const problem = node.type === "Function" ? callProblem(node.name, node.children) : undefined;
    if (problem !== undefined) throw new ExpressionError(problem);
  }
  const anchored = anchor(tree);
  const nodes = nodesOf(anchored);
  const references = nodes.filter((node) => node.type === "Reference");
  return { text, tree: anchored, references, inner: nodes.flatMap(innerNames) };
}

/** Bounded by the total length of the texts. */
const parsedExpressions = new LRUCache<string, Expression>({
  maxSize: 1_000_000,
  sizeCalculation: (_, text) => text.length,
  memoMethod: (text) => parse(text.trim()),
});

export function parseExpression(text: string): Expression {
  if (text.length > LIMITS.expressionLength) throw new ExpressionError("the expression is too long; use locals");
  if (text.trim() === "") throw new ExpressionError("the expression is empty");
  return parsedExpressions.memo(text);
}

/** Where the `}}` that ends an expression is: outside its quotes and its own braces. */
function endOfExpression(text: string, start: number): number {
  let depth = 0;
  let quote = "";
  for (let i = start; i < text.length; i++) {
    const character = text.charAt(i);
    if (quote !== "") {
      if (character === "\\") i++;
      else if (character === quote) quote = "";
    } else if ("'\"`".includes(character)) quote = character;
    else if (character === "{") depth++;
    else if (character === "}" && depth > 0) depth--;
    else if (text.startsWith("}}", i)) return i;
  }
  const missing = quote === "" ? "closing }}" : "closing quote";
  throw new ExpressionError(`an expression has no ${missing}; for the text \${{ itself, write $\${{`);
}

/** Splits a string into its literal text and its `${{ … }}` expressions. */
export function parseTemplate(text: string): (string | Expression)[] {
  const parts: (string | Expression)[] = [];
  let done = 0;
  for (let start = text.indexOf("${{"); start >= 0; start = text.indexOf("${{", done)) {
    if (start > done && text[start - 1] === "$") {
      parts.push(`${text.slice(done, start)}{{`);
      done = start + 3;
      continue;
    }
    const end = endOfExpression(text, start + 3);
    if (start > done) parts.push(text.slice(done, start));
    parts.push(parseExpression(text.slice(start + 3, end)));
    done = end + 2;
  }
  if (done < text.length) parts.push(text.slice(done));
  return parts;
}

/** Conditions and triggers are expressions already; a `${{ … }}` around one is harmless. */
export function parseBare(text: string): Expression {
  const [only, ...rest] = text.trimStart().startsWith("${{") ? parseTemplate(text.trim()) : [];
  return typeof only === "object" && rest.length === 0 ? only : parseExpression(text);
}
