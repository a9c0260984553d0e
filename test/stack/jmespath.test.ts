// Corners of the JMESPath specification that are easy to get wrong.
import { expect, it } from "vitest";
import { evaluateOutputs } from "../../shared/language/resolve/outputs.ts";
import { compile, scopeOf } from "./support.ts";

const sizes = [2, 1, 2, 1].map((size, id) => ({ id, size }));

function result(expression: string) {
  const stack = compile({ values: { sizes }, outputs: { o: `\${{ ${expression} }}` } });
  return (evaluateOutputs(stack.outputs, scopeOf(stack)).o as any).value;
}

it.each<[string, unknown]>([
  ["max_by(values.sizes, &size).id", 0],
  ["min_by(values.sizes, &size).id", 1],
  ["sort_by(values.sizes, &size)[].id", [1, 3, 0, 2]],
  ["max_by(`[]`, &size)", null],
  ["max(values.sizes[].size)", 2],
  ["values.sizes[::-2].id", [3, 1]],
  ["'[:::]'", "[:::]"],
])("%s gives %j", (expression, expected) => {
  expect(result(expression)).toEqual(expected);
});

it("refuses a slice with a third colon", () => {
  expect(() => result("values.sizes[0:2:1:]")).toThrow("a slice has at most three parts");
});
