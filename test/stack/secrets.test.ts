import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkConditions } from "../../shared/language/resolve/conditions.ts";
import { exportOutput } from "../../shared/planning/exports.ts";
import { evaluateOutputs } from "../../shared/language/resolve/outputs.ts";
import { CANARY, compile, declared, key, problems, resolved, scopeOf, secret, specOf } from "./support.ts";

const given = {
  values: { pw: CANARY, map: { [CANARY]: CANARY }, open: "x" },
  sensitive_values: ["pw", "map"],
  locals: { both: { hidden: "${{ values.pw }}", shown: "${{ values.open }}" } },
};

describe("a sensitive value", () => {
  it.each<unknown>([
    "${{ values.pw }}",
    "Password=${{ values.pw }};",
    "${{ locals.both.hidden }}",
    "${{ upper(values.pw) }}",
    "${{ to_string(length(values.pw)) }}",
    "${{ to_string(values.*) }}",
    "${{ values | to_string(@) }}",
    "${{ keys(values.map)[0] }}",
    "${{ values.pw == 'guess' && 'yes' || 'no' }}",
    "${{ to_string(length([values.pw][?@ == 'guess'])) }}",
    "${{ not_null(lookup(locals.both, values.pw), 'none') }}",
    { $json: "${{ locals.both }}" },
    { $json: { $for: ["${{ values.pw }}"], $as: "p", $each: "${{ p }}" } },
  ])("marks what %j yields", (value) => {
    const spec = specOf({ body: { value, tags: { open: "${{ locals.both.shown }}" } } }, given);
    expect(spec.secretPaths).toEqual([["value"]]);
    expect(spec.secretTexts).toContain(spec.body.value);
  });

  it("is listed by itself too, in case a service echoes just that part", () => {
    expect(specOf({ create_headers: { "x-key": "key ${{ values.pw }}" } }, given).secretTexts).toEqual([
      CANARY,
      `key ${CANARY}`,
    ]);
  });

  it("marks the whole string that a type turns it into", () => {
    const spec = specOf(
      { name: ".appconfig.featureflag/f", body: { value: { enabled: true, description: "${{ values.pw }}" } } },
      given,
    );
    expect(spec.secretPaths).toEqual([["value"]]);
  });

  it("stays marked through each.value and through storage", () => {
    const body = { value: "${{ each.value }}", tags: { id: "${{ resources.b.id }}" } };
    const stack = compile({
      ...given,
      resources: { a: key("${{ each.key }}", { for_each: "${{ locals.both }}", body }), b: key("b") },
    });
    expect(resolved(stack, 'a["hidden"]').secretPaths).toEqual([["value"]]);
    expect(resolved(stack, 'a["shown"]').secretPaths).toBeUndefined();
  });

  it.each<object>([
    ...["type", "parent_id", "name", "label", "on_delete"].map((name) => ({ [name]: "${{ values.pw }}" })),
    { locks: ["${{ values.pw }}"] },
    { depends_on: ["${{ values.pw }}"] },
    { enabled: "${{ values.pw == 'a' }}" },
    { for_each: ["${{ values.pw }}"] },
    { for_each: "${{ values.map }}" },
    { body: { "${{ values.pw }}": 1 } },
    { create_query_parameters: { label: ["${{ values.pw }}"] } },
    { body: "${{ values.pw }}" },
    { body: { value: "${{ values.map.typo }}" } },
    { body: { value: "${{ abs(values.pw) }}" } },
    { body: { value: "${{ from_json(values.pw) }}" } },
    { body: { value: "x${{ values.map }}" } },
    { read_query_parameters: "${{ values.map }}" },
    { when_delete_blocked: { error_regex: "(${{ values.pw }}", update: {} } },
    { when_delete_blocked: "${{ values.map }}" },
    { sensitive_body: { value: `\${{ "${CANARY}" }}` } },
  ])("is refused, unquoted, in %j", (more) => {
    const found = problems({ ...given, resources: { a: key("a", more) } });
    expect(found.join()).not.toContain(CANARY);
  });

  it("cannot name a stack", () => {
    expect(problems({ ...given, stack: "${{ values.pw }}" })).toEqual([
      expect.stringMatching(/^stack: cannot hold a secret/),
    ]);
  });

  it("is masked in a condition's message", () => {
    const precondition = [
      { condition: "length(values.pw) > `20`", error_message: "${{ values.pw }} is short for ${{ values.open }}" },
    ];
    const stack = compile({ ...given, resources: { a: key("a", { lifecycle: { precondition } }) } });
    expect(checkConditions(declared(stack, "a"), "precondition", scopeOf(stack))).toEqual({
      kind: "fails",
      message: "(sensitive) is short for x",
    });
  });

  it("makes an output sensitive, as can its author", () => {
    const outputs = { a: "${{ locals.both }}", b: "${{ locals.both.shown }}", c: { value: "x", sensitive: true } };
    const stack = compile({ ...given, outputs });
    expect(evaluateOutputs(stack.outputs, scopeOf(stack))).toMatchObject({
      a: { sensitive: true },
      b: { sensitive: false },
      c: { value: "x", sensitive: true },
    });
  });
});

describe("a secret in a service's answer", () => {
  const paths = (exports: unknown, more: object = {}) =>
    exportOutput(
      specOf({ response_export_values: exports, ...more }),
      { id: "i", value: CANARY, deep: { echo: "a hush b" } },
      [["value"]],
    ).secretPaths;

  it("is marked in both forms of export", () => {
    expect(paths(["*"])).toEqual([["value"]]);
    expect(paths(["id"])).toBeUndefined();
    expect(paths({ id: "id", all: "@", size: "length(value)", any: "*" })).toEqual([["all"], ["size"], ["any"]]);
  });

  it("is marked where the service echoes what was sent", () => {
    expect(paths(["deep"], { sensitive_body: { tags: { t: "hush" } } })).toEqual([["deep", "echo"]]);
  });

  const atom = fc.constantFrom("S", "S", "ID", "'a'", "'ab'", "`1`", "null");
  const probe = fc.letrec<{ any: string }>((tie) => ({
    any: fc.oneof(
      { maxDepth: 4 },
      atom,
      fc
        .tuple(
          fc.constantFrom(
            "(X) == (Y)",
            "(X) && (Y)",
            "(X) || (Y)",
            "[X, Y]",
            "{a: X, b: Y}",
            "not_null(X, Y)",
            "contains(X, Y)",
            "lookup(X, Y)",
            "merge(X, Y)",
            "split(X, Y)",
          ),
          tie("any"),
          tie("any"),
        )
        .map(([form, x, y]) => form.replace(/X|Y/g, (slot) => (slot === "X" ? x : y))),
      fc
        .tuple(
          fc.constantFrom(
            "!(X)",
            "length(X)",
            "abs(X)",
            "type(X)",
            "sort(X)",
            "max_by(X, &@)",
            "(X)[?@ == 'a']",
            "(X)[]",
            "(X).*",
            "(X)[0]",
            "(X).a",
            "to_array(X)",
            "keys(X)",
          ),
          tie("any"),
        )
        .map(([form, x]) => form.replace("X", x)),
    ),
  })).any;

  /** All that the plan key can learn of a secret through an export, an output, a body and a condition. */
  function seenByPlanKey(exported: string, used: string, value: string | null) {
    const expression = used.replaceAll("S", "data.s.output.x").replaceAll("ID", "data.s.id");
    let stack;
    try {
      stack = compile({
        data: {
          s: secret("s", { response_export_values: { x: exported.replaceAll("S", "value").replaceAll("ID", "id") } }),
        },
        resources: {
          a: key("a", {
            body: { value: { $json: `\${{ ${expression} }}` } },
            lifecycle: { precondition: [{ condition: `!(${expression})`, error_message: `\${{ ${expression} }}` }] },
          }),
        },
        outputs: { o: `\${{ ${expression} }}` },
      });
    } catch {
      throw new fc.PreconditionFailure();
    }
    const output = exportOutput(declared(stack, "data.s").spec!, { id: "i", value }, [["value"]]);
    const scope = scopeOf(stack, { "data.s": output }, true);
    return [
      evaluateOutputs(stack.outputs, scope),
      resolved(stack, "a", scope),
      checkConditions(declared(stack, "a"), "precondition", scope),
    ];
  }

  it("changes nothing that the plan key can see, whatever the expressions", () => {
    fc.assert(
      fc.property(probe, probe, (exported, used) => {
        const seen = seenByPlanKey(exported, used, "a");
        for (const other of ["bb", "", null]) expect(seenByPlanKey(exported, used, other)).toEqual(seen);
      }),
      { seed: 7, numRuns: 150 },
    );
  });

  it("changes no result that is not marked sensitive", () => {
    const shown = (expression: string, pw: string) => {
      try {
        const stack = compile({
          values: { pw },
          sensitive_values: ["pw"],
          outputs: { o: `\${{ ${expression.replaceAll("S", "values.pw").replaceAll("ID", "'i'")} }}` },
        });
        const { sensitive, value } = evaluateOutputs(stack.outputs, scopeOf(stack)).o as any;
        return sensitive ? "(sensitive)" : value;
      } catch {
        throw new fc.PreconditionFailure();
      }
    };
    fc.assert(
      fc.property(probe, (expression) => {
        expect(shown(expression, "a")).toEqual(shown(expression, "bb"));
      }),
      { seed: 7, numRuns: 500 },
    );
  });
});
