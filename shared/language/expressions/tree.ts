// The `jmespath` library's syntax tree, with every chain of names from the root folded into one reference.
import type { Json } from "../../core/json.ts";
import { ExpressionError } from "./value.ts";

/** `values.zones[0]`. A step that is a node comes from `lookup(map, key)`. */
export interface Reference {
  type: "Reference";
  steps: (string | number | SyntaxNode)[];
}

type Chain = "Subexpression" | "IndexExpression" | "Pipe" | "Projection" | "ValueProjection";

export type SyntaxNode =
  | Reference
  | { type: "Literal"; value: Json }
  | { type: "Field"; name: string }
  | { type: "Index"; value: number }
  | { type: "Slice"; children: (number | null)[] }
  | { type: "Identity" | "Current" }
  | { type: Chain | "OrExpression" | "AndExpression"; children: [SyntaxNode, SyntaxNode] }
  | { type: "FilterProjection"; children: [SyntaxNode, SyntaxNode, SyntaxNode] }
  | { type: "Comparator"; name: "EQ" | "NE" | "GT" | "GTE" | "LT" | "LTE"; children: [SyntaxNode, SyntaxNode] }
  | { type: "Flatten" | "NotExpression" | "ExpressionReference"; children: [SyntaxNode] }
  | { type: "MultiSelectList"; children: SyntaxNode[] }
  | { type: "MultiSelectHash"; children: { name: string; value: SyntaxNode }[] }
  | { type: "Function"; name: string; children: SyntaxNode[] };

const CHAINED = new Set(["Subexpression", "IndexExpression", "Projection", "ValueProjection", "FilterProjection"]);

/** Whether the node carries on from the result of its first child. */
function carriesOn(node: SyntaxNode): boolean {
  return CHAINED.has(node.type) || node.type === "Flatten";
}

export function operandsOf(node: SyntaxNode): SyntaxNode[] {
  if (node.type === "Reference") return node.steps.filter((step) => typeof step === "object");
  if (node.type === "MultiSelectHash") return node.children.map(({ value }) => value);
  return node.type === "Slice" || !("children" in node) ? [] : node.children;
}

function withChildren(node: SyntaxNode, children: SyntaxNode[]): SyntaxNode {
  if (children.length === 0) return node;
  if (node.type !== "MultiSelectHash") return { ...node, children } as SyntaxNode;
  return { ...node, children: node.children.map(({ name }, i) => ({ name, value: children[i] as SyntaxNode })) };
}

function firstField(node: SyntaxNode): string | undefined {
  if (carriesOn(node)) return firstField(operandsOf(node)[0] as SyntaxNode);
  return node.type === "Field" ? node.name : undefined;
}

/** The library reads `!a.b` as `(!a).b` and `a.*.b.c` as `(a.*.b).c`. Both are always null, and nobody means them. */
export function regroup(parsed: SyntaxNode | undefined): SyntaxNode {
  if (parsed === undefined) throw new ExpressionError("a name is missing after a dot");
  const node = withChildren(parsed, operandsOf(parsed).map(regroup));
  if (!carriesOn(node)) return node;
  const [left, ...rest] = operandsOf(node) as [SyntaxNode, SyntaxNode];
  if (left.type === "NotExpression") {
    return { type: "NotExpression", children: [withChildren(node, [left.children[0], ...rest])] };
  }
  if (node.type === "Subexpression" && left.type === "ValueProjection" && firstField(rest[0]) !== undefined) {
    return withChildren(left, [left.children[0], { type: "Subexpression", children: [left.children[1], rest[0]] }]);
  }
  return node;
}

/** Rewrites a node that is applied to the place `from`, so that it reads no more of that place than it needs. */
export function anchor(node: SyntaxNode, from: Reference = { type: "Reference", steps: [] }): SyntaxNode {
  const atRoot = from.steps.length === 0;
  if (node.type === "Identity" || node.type === "Current") return from;
  if (node.type === "Field" && atRoot && node.name === "null") return { type: "Literal", value: null };
  if (node.type === "Field") return { type: "Reference", steps: [...from.steps, node.name] };
  if (node.type === "Index") return { type: "Reference", steps: [...from.steps, node.value] };
  if (carriesOn(node) || node.type === "Pipe") {
    const [first, ...rest] = operandsOf(node) as [SyntaxNode, SyntaxNode];
    const left = anchor(first, from);
    const isStep = node.type === "Subexpression" || node.type === "IndexExpression" || node.type === "Pipe";
    return isStep && left.type === "Reference" ? anchor(rest[0], left) : withChildren(node, [left, ...rest]);
  }
  if (!atRoot || node.type === "Slice") return { type: "Pipe", children: [from, node] };
  if (node.type === "ExpressionReference") return node;
  const children = operandsOf(node).map((child) => anchor(child, from));
  const [map, key] = children;
  if (node.type === "Function" && node.name === "lookup" && map?.type === "Reference" && key !== undefined) {
    const fixed = key.type === "Literal" && typeof key.value === "string" ? key.value : key;
    return { type: "Reference", steps: [...map.steps, fixed] };
  }
  return withChildren(node, children);
}

export function nodesOf(node: SyntaxNode): SyntaxNode[] {
  return [node, ...operandsOf(node).flatMap(nodesOf)];
}

/** In an anchored tree: a member of a member, as in `each.key`, or a member that is compared with no literal. */
export function innerNames(node: SyntaxNode): string[][] {
  if (node.type !== "Subexpression" && node.type !== "Comparator") return [];
  const [left, right] = node.children;
  if (node.type === "Subexpression") return left.type === "Field" ? [[left.name, firstField(right) ?? ""]] : [];
  if (left.type === "Literal" || right.type === "Literal" || firstField(right) === "null") return [];
  return node.children.map((operand) => [firstField(operand) ?? ""]);
}
