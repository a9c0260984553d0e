import fc from "fast-check";
import jmespath from "jmespath";
import { describe, expect, it } from "vitest";
import { InputError } from "../../shared/core/problems.ts";
import { evaluateOutputs } from "../../shared/language/resolve/outputs.ts";
import { compile, problems, scopeOf } from "./support.ts";

const values = {
  n: 2,
  on: false,
  text: "a-b",
  nothing: null,
  list: [10, 9, 1],
  map: { x: { v: { w: 1 } } },
  live: "${{ values.n }}",
};

function result(template: unknown, given: object = values) {
  const stack = compile({ values: given, outputs: { o: template } });
  return (evaluateOutputs(stack.outputs, scopeOf(stack)).o as any).value;
}

describe("templates", () => {
  it.each<[unknown, unknown]>([
    ["${{ values.list }}", [10, 9, 1]],
    ["${{values.nothing}}", null],
    ["${{ values.n }}/${{ values.on }}", "2/false"],
    ["${HOME} {{ x }} }} $5 @{a}", "${HOME} {{ x }} }} $5 @{a}"],
    ["$${{ values.n }} ${{ values.n }}", "${{ values.n }} 2"],
    ["${{ '}}' }}${{ `\"}}\"` }}", "}}}}"],
    ["${{ {a: {b: values.n}} }}", { a: { b: 2 } }],
    ["${{ values.live }}", "${{ values.n }}"],
    [
      { "k${{ values.n }}": 1, $metadata: { $model: "m" } },
      { k2: 1, $metadata: { $model: "m" } },
    ],
    [{ $json: { a: ["${{ values.n }}", { $json: "x" }] } }, '{"a":[2,"\\"x\\""]}'],
    [{ $for: "${{ values.list }}", $as: "i", $if: "${{ i > values.n }}", $each: "${{ i }}" }, [10, 9]],
    [{ $literal: { $for: "${{" } }, { $for: "${{" }],
    [{ $merge: [{ a: { b: 1 } }, null, { a: { c: "${{ values.n }}" } }] }, { a: { b: 1, c: 2 } }],
    [
      { $for: [1, 2], $as: "i", $each: { $for: ["a"], $as: "j", $each: "${{ j }}${{ i }}${{ values.n }}" } },
      [["a12"], ["a22"]],
    ],
  ])("give %j", (template, expected) => {
    expect(result(template)).toEqual(expected);
  });

  it.each<[unknown, string]>([
    ["x ${{ values.nothing }}", "values.nothing is null, which cannot stand inside a string"],
    ["x ${{ values.list }}", "use $json"],
    ["${{ values.n", "no closing }}"],
    ["${{ }}", "empty"],
    [{ $for: "${{ values.map }}", $as: "i", $each: 1 }, "use items()"],
    [{ $for: [], $each: 1 }, "needs $for, $as and $each"],
    [{ $for: [], $as: "values", $each: 1 }, "has a meaning already"],
    [{ $for: [], $as: "i", $each: "${{ j.x }}" }, "j is not declared"],
    [{ $for: [1], $as: "i", $each: "${{ values.list[?n == i] }}" }, "cannot see i;"],
    [{ $for: [1], $as: "i", $if: "${{ i }}", $each: 1 }, "$if must be true or false"],
    [{ $json: 1, other: 2 }, "cannot stand beside $json"],
    [{ 2: 1, "${{ values.n }}": 2 }, "come out the same"],
  ])("refuse %j", (template, message) => {
    expect(problems({ values, outputs: { o: template } })).toEqual([expect.stringContaining(message)]);
  });
});

describe("expressions", () => {
  it.each<[string, unknown]>([
    ["!values.on", true],
    ["!values.list[0]", false],
    ["values.map.*.v.w", [1]],
    ["values.nothing == null", true],
    ["values.on && 'a' || 'b'", "b"],
    ["sort(values.list)", [1, 9, 10]],
    ["starts_with('abab', 'ab')", true],
    ["contains(`[[1]]`, `[1]`)", true],
    ["max_by([{a: 'x'}, {a: 'y'}], &a).a", "y"],
    ["to_number('')", null],
    ["[abs(`-1`), ceil(`1.2`), floor(`1.8`), sum(values.list), avg(`[1, 2]`), avg(`[]`)]", [1, 2, 1, 20, 1.5, null]],
    ["[min(values.list), max(values.list), reverse(values.list)[0], ends_with(values.text, 'b')]", [1, 10, 1, true]],
    ["map(&length(@), sort_by(['bb', '😀'], &length(@)))", [1, 2]],
    ["values.nothing < `1`", null],
    ["upper(replace(values.text, '-', '$&'))", "A$&B"],
    ["split(lower('A,B'), ',')[-1]", "b"],
    ["items(values.map)[0].key", "x"],
    ["from_json('{\"a\": [1]}').a", [1]],
    ["lookup(values.list, values.n)", 1],
    ["[{\"a.b\": 'x'}][?\"a.b\" == 'x'] | length(@)", 1],
    ["'it\\'s \\'so\\''", "it's 'so'"],
    ["values.n\r\n== `2`", true],
  ])("give %j", (expression, expected) => {
    expect(result(`\${{ ${expression} }}`)).toEqual(expected);
  });

  it.each([
    ["values.on == true", "write `true` in backticks"],
    ["values.list[?on == False]", "write `false` in backticks"],
    ['values.text == "prod"', "for text write 'prod'"],
    ['"prod" == values.text', "for text write 'prod'"],
    ['values.list[?name == "x"]', "for text write 'x'"],
    ['values.list[?contains(name, "x")]', "for text write 'x'"],
    ['join(",", values.list)', "for text write ','"],
    ['values.on && "yes"', "for text write 'yes'"],
    ["values.text == prod", "for text write 'prod'"],
    ["values.n == 2", "a number goes between backticks"],
    ["values.n = `2`", "compare with =="],
    ["values.my-name", "needs double quotes"],
    ["values.map[each.key]", "lookup(a, each.key)"],
    ["values.on and values.on", "write &&"],
    ["values.on ? 'a' : 'b'", "for a choice"],
    ["values.text == ‘a’", "straight quotes"],
    ["[values.n values.n]", "an operator is missing"],
    ["values.", "a name is missing"],
    ["`9007199254740993`", "too large"],
    ["lenght(values.list)", '"length"'],
    ["constructor(values.n)", "there is no function"],
    ["length(values.n)", "not a number"],
    ["join(values.list)", "takes 2 argument"],
    ["sort_by(values.list, values.n)", "must start with &"],
    ["values.list[?@ == values.n]", "cannot see values.n"],
    ["values.list[*].{n: values.n}", "cannot see values.n"],
    ["@", "starts with one of"],
  ])("refuse %j", (expression, message) => {
    expect(problems({ values, outputs: { o: `\${{ ${expression} }}` } })).toEqual([expect.stringContaining(message)]);
  });

  it("see no prototype, and treat __proto__ as any other key", () => {
    expect(result("${{ [values.map.constructor, values.map.__proto__, lookup(values.list, 'length')] }}")).toEqual([
      null,
      null,
      null,
    ]);
    const made = result(
      "${{ merge(values.odd, {constructor: values.odd.__proto__}, {__proto__: `2`}) }}",
      JSON.parse('{"odd": {"__proto__": 1}}'),
    );
    expect(JSON.stringify(made)).toBe('{"__proto__":2,"constructor":1}');
  });

  const doubling = (step: string) =>
    Object.fromEntries(
      Array.from({ length: 50 }, (_, i) => [`l${i}`, i === 0 ? "xx" : step.replaceAll("PREVIOUS", `locals.l${i - 1}`)]),
    );
  const loops = (depth: number): unknown =>
    depth === 0 ? 1 : { $for: Array(50).fill(0), $as: "i", $each: loops(depth - 1) };

  it.each<[string, object]>([
    ["a doubling pipe", { outputs: { o: `\${{ length(to_string('x'${" | [@, @]".repeat(50)})) }}` } }],
    ["a doubling flatten", { outputs: { o: `\${{ length(['x']${" | [@, @][]".repeat(50)}) }}` } }],
    ["doubling text", { locals: doubling("${{ PREVIOUS }}${{ PREVIOUS }}") }],
    ["doubling lists", { locals: doubling("${{ [PREVIOUS, PREVIOUS] }}"), outputs: { o: "${{ locals.l49 }}" } }],
    ["a squaring replace", { locals: doubling("${{ replace(PREVIOUS, 'x', PREVIOUS) }}") }],
    ["loops in loops", { outputs: { o: loops(8) } }],
  ])("stop %s at the limit", (_, stack) => {
    expect(problems(stack)).toEqual([expect.stringMatching(/^(outputs|locals).*limit/)]);
  });
});

describe("with seeded input", () => {
  const seed = 20270102;
  const name = fc.constantFrom("a", "b");
  const data = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, false, 0, 1, "", "x"),
      fc.array(tie("any"), { maxLength: 3 }),
      fc.record({ a: tie("any"), b: tie("any") }, { noNullPrototype: true }),
    ),
  })).any;
  const suffix = fc.constantFrom(
    "",
    "[0]",
    "[-1]",
    "[*]",
    "[*].a",
    "[]",
    "[].b",
    "[1:]",
    "[::-1]",
    ".*",
    "[?a]",
    "[?a == `1`].b",
    ".[a, b]",
    ".{a: b}",
  );
  const expression = fc.letrec<{ any: string }>((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.tuple(name, suffix).map((parts) => parts.join("")),
      fc
        .tuple(tie("any"), fc.constantFrom("||", "&&", "==", "!=", "|"), tie("any"))
        .map(([a, operator, b]) => `(${a}) ${operator} (${b})`),
      fc
        .tuple(fc.constantFrom("!", "to_array", "type", "to_string", "not_null"), tie("any"))
        .map(([call, a]) => `${call}(${a})`),
    ),
  })).any;

  it("expressions agree with the jmespath library", () => {
    fc.assert(
      fc.property(expression, data, (text, d) => {
        expect(result(`\${{ [values.d | ${text}][0] }}`, { d })).toEqual(jmespath.search(d, text));
      }),
      { seed, numRuns: 600 },
    );
  });

  it("any text is accepted or refused, never a crash", () => {
    const pieces =
      "${{ }} $ values .n .list . [ ] [? [] * @ & && | || ! ( ) { } : , ' \" ` \\ - 1 = == < null true a length map lookup sort_by".split(
        " ",
      );
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces, " "), { maxLength: 9 }), (parts) => {
        try {
          result(`\${{ ${parts.join("")} }}`);
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
        }
      }),
      { seed, numRuns: 2000 },
    );
  });

  it("escaping ${{ keeps any text as it is", () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom("$", "{", "}", "${{", "a", "'") }), (text) => {
        expect(result(text.replaceAll("${{", () => "$${{"))).toBe(text);
      }),
      { seed, numRuns: 500 },
    );
  });
});
