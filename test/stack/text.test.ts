import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError } from "../../shared/core/problems.ts";
import { formatPath } from "../../shared/core/json.ts";
import { parseDuration } from "../../shared/language/parse/duration.ts";
import { LIMITS } from "../../shared/language/limits.ts";
import { parsePath } from "../../shared/language/parse/paths.ts";
import { positionsIn } from "../../shared/language/parse/positions.ts";
import { decodeText, parseText } from "../../shared/language/parse/text.ts";
import { CANARY, compile, key, problems, problemsFrom, refusal } from "./support.ts";

const inBody = (yaml: string) => `resources:\n  a:\n    body: ${yaml}\n`;

describe("text", () => {
  it("keeps what YAML 1.1 would change", () => {
    expect(parseText("a: [no, on, 2024-01-02, 12:30, 1_000, '010', 1.5, -3, True, ~]\n1.10: x\nNull: y")).toEqual({
      a: ["no", "on", "2024-01-02", "12:30", "1_000", "010", 1.5, -3, true, null],
      "1.10": "x",
      Null: "y",
    });
  });

  it.each([
    "010",
    "0x1F",
    "0o17",
    "+1",
    ".5",
    ".inf",
    ".nan",
    "1e999",
    "9007199254740993",
    "0.12345678901234567890123",
  ])("refuses %s anywhere", (number) => {
    expect(refusal(() => parseText(inBody(`{ n: ${number} }`)))).toEqual([
      expect.stringMatching(/^line:3:13: resources\.a\.body\.n: .*in quotes/),
    ]);
  });

  it("takes 1.10 only where it stays a number", () => {
    expect(parseText(inBody("{ weights: [1.0, 0.50, 1e3] }"))).toMatchObject({
      resources: { a: { body: { weights: [1, 0.5, 1000] } } },
    });
    for (const text of [
      "values: { v: 1.10 }",
      '{"values":{"v":1.10}}',
      "resources: { a: { label: 1.0 } }",
      inBody("{ value: 1.10 }"),
      inBody("{ tags: { v: 1.10 } }"),
    ]) {
      expect(() => parseText(text)).toThrow("would become 1.1");
    }
  });

  it("refuses a duplicate key in YAML and in JSON", () => {
    expect(refusal(() => parseText("a: 1\nb: 2\na: 3"))).toEqual([
      expect.stringMatching(/^line:3:1: .*duplicate key, "a"/),
    ]);
    expect(() => parseText('{"a":1,"a":2}')).toThrow('duplicate key, "a"');
  });

  it("treats __proto__ as any other key, all the way to the spec", () => {
    const stack = compile(`stack: s
values: { __proto__: v }
defaults: { body: { tags: { __proto__: d } } }
resources:
  __proto__: ${JSON.stringify(key("a")).slice(0, -1)}, body: { tags: { b: "\${{ values.__proto__ }}" } } }`);
    expect(stack.declarations[0]!.key).toBe("__proto__");
    expect(JSON.stringify(stack.declarations[0]!.spec!.body)).toBe('{"tags":{"__proto__":"d","b":"v"}}');
  });

  it("follows anchors and merge keys, and places a problem where it was written", () => {
    const text = "x-base: &base\n  n: 1\n  m: 2\nb:\n  <<: *base\n  m: 3\n";
    expect(parseText(text)).toMatchObject({ b: { n: 1, m: 3 } });
    expect(
      [
        ["b", "n"],
        ["b", "m"],
        ["b", "absent"],
      ].map(positionsIn(text)),
    ).toEqual([
      { line: 2, column: 3 },
      { line: 6, column: 3 },
      { line: 4, column: 1 },
    ]);
  });

  it("reads UTF-8 and UTF-16 with a byte order mark, and nothing that would be garbled", () => {
    const text = "\uFEFFa: |\r\n  é\r\n  ☃\r\n";
    for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()]) {
      expect(parseText(decodeText(bytes))).toEqual({ a: "é\n☃\n" });
    }
    expect(() => decodeText(Buffer.from("a: é", "latin1"))).toThrow("save it as UTF-8");
  });

  it.each([
    `a: "${CANARY}`,
    `a: *${CANARY}`,
    `a: !${CANARY} x`,
    `{"a": "${CANARY}" "b"}`,
    `a: ${CANARY}: x`,
    `a: "\\q${CANARY}"`,
  ])("places the fault in %s without quoting it", (text) => {
    const [problem] = problemsFrom(() => parseText(text));
    expect(problem!.line).toBe(1);
    expect(problem!.message).not.toContain("canary");
  });

  it.each(["a: { b: ${{ values.x }} }", "a: [${{ values.x }}]", "a: ${{ {b: c} }}"])(
    "says to quote the expression in %s",
    (text) => {
      expect(() => parseText(text)).toThrow("in quotes");
    },
  );

  it.each([
    ['{\n  // note\n  "a": 1\n}', "line:2:3: not valid JSON: JSON has no comments"],
    ['{"a": tru}', "line:1:7: not valid JSON: this is neither a value"],
    ['{"a": 1,}', "a comma too many"],
    ['{"a": 1', "close brace expected"],
    ["a:\u00A01\nb: 2", "no-break space"],
    ["a:\n  b: 1\n  \u00A0\u00A0c: 2", "no-break space"],
    ["```yaml\na: 1\n```", "remove the ``` lines"],
  ])("names the cause in %j", (text, cause) => {
    expect(() => parseText(text)).toThrow(cause);
  });

  it("takes one document", () => {
    expect(parseText("---\na: 1\n---\n")).toEqual({ a: 1 });
    expect(() => parseText("a: 1\n---\nb: 2")).toThrow("several YAML documents");
  });
});

describe("limits", () => {
  it("stop aliases that multiply or loop, and deep nesting", () => {
    const laughs = Array.from(
      { length: 30 },
      (_, i) => `l${i}: &l${i} [${i === 0 ? "x".repeat(100) : `*l${i - 1}, *l${i - 1}`}]`,
    );
    expect(() => parseText(laughs.join("\n"))).toThrow("over the limit of 32 MB");
    for (const text of ["a: &a [*a]", "[".repeat(100_000), `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`]) {
      expect(() => parseText(text)).toThrow("more than 64 levels");
    }
  });

  it("let a 2 MB body through, but not 8 MB", () => {
    const sized = (megabytes: number) => ({
      resources: { a: key("a", { body: { value: "x".repeat(megabytes * 2 ** 20) } }) },
    });
    expect(compile(sized(2)).declarations).toHaveLength(1);
    expect(problems(sized(8))).toEqual(["resources.a.body: the value is over the limit of 8 MB"]);
  });

  it("bound the number of resources and of problems", () => {
    const many = (count: number, more = {}) => ({
      resources: { g: key("${{ each.key }}", { for_each: Array.from({ length: count }, (_, i) => i), ...more }) },
    });
    expect(problems(many(LIMITS.resources + 1))).toEqual([expect.stringContaining("at most 50000")]);
    expect(problems(many(1000, { name: "same" })).at(-1)).toBe("stopped after 200 problems");
  });

  it("leave room for a chain of 10,000", () => {
    const chain = Array.from({ length: 10_000 }, (_, i) => [
      `k${i}`,
      key(`k${i}`, { depends_on: i < 9999 ? [`k${i + 1}`] : [] }),
    ]);
    expect(compile({ resources: Object.fromEntries(chain) }).declarations).toHaveLength(10_000);
  });
});

describe("with seeded input", () => {
  const options = { seed: 11, numRuns: 400 };
  const json = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.string({ unit: "binary" }),
      fc.string(),
      fc.integer(),
      fc.constantFrom(null, true, 0.25, 1e-7, "<<"),
      fc.array(tie("any")),
      fc.dictionary(fc.string({ unit: "binary" }), tie("any")),
    ),
  })).any;

  it("JSON in any layout reads as JSON.parse reads it", () => {
    fc.assert(
      fc.property(json, fc.constantFrom("", "  ", "\t"), fc.constantFrom("\n", "\r\n"), (value, indent, newline) => {
        const text = JSON.stringify({ value }, null, indent).replaceAll("\n", newline);
        expect(JSON.stringify(parseText(text))).toBe(JSON.stringify({ value }));
      }),
      options,
    );
  });

  it("any text is read or refused, never a crash", () => {
    const pieces = [
      "a",
      ": ",
      "- ",
      "\n",
      "  ",
      "\t",
      "[",
      "]",
      "{",
      "}",
      ",",
      '"',
      "'",
      "&x ",
      "*x",
      "<<",
      "? ",
      "|",
      "#",
      "!!int ",
      "---",
      "010",
      "%",
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 14 }), (parts) => {
        const text = parts.join("");
        try {
          parseText(text);
          expect(positionsIn(text)(["a", 0]).line).toBeGreaterThan(0);
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
        }
      }),
      { ...options, numRuns: 2000 },
    );
  });

  it("a path reads back as it is shown", () => {
    fc.assert(
      fc.property(
        fc.array(fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.nat(99)), { minLength: 1 }),
        (path) => {
          expect(parsePath(formatPath(path))).toEqual(path);
        },
      ),
      options,
    );
  });

  it("a duration is the sum of its parts, and nothing else is one", () => {
    fc.assert(
      fc.property(
        fc.nat(99),
        fc.nat(99),
        fc.integer({ min: 1, max: 999 }),
        fc.constantFrom(" ", "d", "-", "5", "S"),
        (h, m, ms, junk) => {
          const text = `${h}h${m}m${ms}ms`;
          expect(parseDuration(text)).toBe(h * 3_600_000 + m * 60_000 + ms);
          expect(parseDuration(text + junk)).toBeUndefined();
        },
      ),
      options,
    );
  });

  it("a stack with any value in any place is compiled or refused, never a crash", () => {
    const places =
      "type parent_id name label body sensitive_body sensitive_body_version response_export_values replace_triggers_refs locks retry timeouts create_headers create_query_parameters depends_on for_each enabled lifecycle when_delete_blocked".split(
        " ",
      );
    const word = fc.constantFrom(
      "a",
      "label",
      "value",
      "__proto__",
      "$for",
      "$json",
      "$merge",
      "$literal",
      "by_type",
      "precondition",
      "ignore_changes",
      "replace_triggered_by",
      "condition",
      "${{ values.a }}",
      "${{ values.s }}",
      "${{ resources.b.output.x }}",
      "${{ locals.a }}",
      "${{ each.key }}",
    );
    const any = fc.letrec((tie) => ({
      any: fc.oneof(
        { maxDepth: 3 },
        word,
        fc.constantFrom(null, 1, true, ""),
        fc.array(tie("any"), { maxLength: 2 }),
        fc.dictionary(word, tie("any"), { maxKeys: 2 }),
      ),
    })).any;
    const block = fc.dictionary(fc.constantFrom(...places), any, { maxKeys: 2 });
    const sections = fc.dictionary(
      fc.constantFrom("stack", "on_drift", "locals", "data", "outputs", "defaults", "required_values"),
      any,
      { maxKeys: 1 },
    );
    fc.assert(
      fc.property(block, block, sections, any, (defaults, own, rest, a) => {
        const resources = { a: key("a", own), b: key("b", { response_export_values: ["*"] }) };
        try {
          compile({ values: { a, s: CANARY }, sensitive_values: ["s"], locals: { a }, defaults, resources, ...rest });
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
          expect(String(error)).not.toContain(CANARY);
        }
      }),
      { ...options, numRuns: 800 },
    );
  });
});
