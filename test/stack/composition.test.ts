import { describe, expect, it } from "vitest";
import { checkConditions } from "../../shared/language/resolve/conditions.ts";
import { exportOutput } from "../../shared/planning/exports.ts";
import { evaluateOutputs } from "../../shared/language/resolve/outputs.ts";
import { compile, declared, key, KEY, problems, resolved, scopeOf, secret, SECRET, specOf } from "./support.ts";

const value = (text: unknown, more: object = {}) => ({ body: { value: text }, ...more });
const exporting = (name: unknown, more: object = {}) => key(name, { response_export_values: ["*"], ...more });

describe("defaults", () => {
  const defaults = {
    type: KEY,
    parent_id: "shop.azconfig.io",
    body: { tags: { team: "shop", tier: "1" } },
    locks: ["shared"],
    by_type: { [KEY.split("@")[0]!.toLowerCase()]: { label: "prod" } },
  };

  it("merge maps, and give way on everything else", () => {
    const stack = compile({
      on_drift: "repair",
      defaults,
      data: { d: { name: "d" } },
      resources: {
        a: { name: "a", body: { tags: { tier: "2" } }, locks: [] },
        b: { name: "b", label: null, on_drift: "report", body: "${{ {value: 'v'} }}" },
        s: { type: SECRET, parent_id: "shop.vault.azure.net", name: "s", body: { value: "x" } },
      },
    });
    const [d, a, b, s] = stack.declarations.map(({ spec }) => spec!);
    expect(d).toEqual({ address: expect.objectContaining({ label: "prod" }), body: {} });
    expect(a).toEqual({
      address: expect.objectContaining({ label: "prod" }),
      body: { tags: { team: "shop", tier: "2" } },
      repair: true,
    });
    expect(b!.body).toEqual({ ...defaults.body, value: "v" });
    expect([b!.address.label, b!.repair, b!.locks, s!.address.label]).toEqual([
      undefined,
      undefined,
      ["shared"],
      undefined,
    ]);
  });

  it("have a problem reported once, where it was written", () => {
    const resources = { a: { name: "a" }, b: { name: "b" } };
    expect(problems({ defaults: { ...defaults, timeouts: { read: "x" } }, resources })).toEqual([
      expect.stringMatching(/^defaults\.timeouts\.read: /),
    ]);
  });
});

describe("for_each and enabled", () => {
  const keysOf = (forEach: unknown, more: object = {}) =>
    compile({ resources: { g: key("k${{ each.key }}", { for_each: forEach, ...more }) } }).declarations.map(
      ({ key }) => key,
    );

  it("key a map by name, texts by themselves and other items by position", () => {
    expect(keysOf({ "Db:Host": 1, 'q"': 2 })).toEqual(['g["Db:Host"]', 'g["q\\""]']);
    expect(keysOf(["x", 5])).toEqual(['g["x"]', 'g["5"]']);
    expect(keysOf([{}, {}])).toEqual(['g["0"]', 'g["1"]']);
    expect(keysOf({ on: true, off: false }, { enabled: "${{ each.value }}" })).toEqual(['g["on"]']);
  });

  it.each([
    [{ for_each: ["x", "x"] }, 'has "x" twice'],
    [{ for_each: "values.list" }, "an expression goes in ${{"],
    [{ for_each: null }, "not null"],
    [{ for_each: "${{ resources.b.output.list }}" }, "must be known before apply"],
    [{ for_each: ["${{ resources.b.id }}"] }, "must be known before apply"],
    [{ enabled: "${{ resources.b.output.on }}" }, "must be known before apply"],
    [{ for_each: ["x", "y"] }, "are the same resource"],
    [value("${{ each.key }}"), "each exists only"],
  ])("refuse %j", (more, message) => {
    expect(problems({ resources: { a: key("a", more), b: exporting("b") } })).toEqual([
      expect.stringContaining(message),
    ]);
  });

  it("leave what is disabled or empty as null or {}, with nothing to wait for", () => {
    const stack = compile({
      resources: {
        off: key("off", { enabled: false }),
        none: key("${{ each.key }}", { for_each: [] }),
        a: key(
          "a",
          value("${{ not_null(resources.off.id, 'none') }} ${{ length(resources.none) }}", {
            depends_on: ["off", "none"],
          }),
        ),
      },
    });
    expect(stack.vacant).toEqual(["off", "none"]);
    expect(stack.declarations).toEqual([{ key: "a", spec: expect.objectContaining({ body: { value: "none 0" } }) }]);
  });

  it("still check the expressions of what is disabled", () => {
    expect(problems({ resources: { a: key("a", value("${{ values.nope }}", { enabled: false })) } })).toHaveLength(1);
  });
});

describe("references", () => {
  const pair = { for_each: ["x", "y"] };
  const stack = compile({
    values: { big: { x: "1", y: "2" }, unused: "left behind" },
    locals: {
      ids: "${{ resources.g.*.id }}",
      mixed: { fixed: "f", late: "${{ resources.g.x.output.etag }}" },
      again: "${{ locals.mixed.late }}",
    },
    resources: {
      g: exporting("g-${{ each.key }}", pair),
      one: key("one", value('${{ resources.g."y".id }}')),
      twin: key(
        "t-${{ each.key }}",
        value("${{ lookup(values.big, each.key) }} ${{ lookup(resources.g, each.key).name }}", pair),
      ),
      all: key("all", value({ $json: "${{ locals.ids }}" })),
      etags: key("etags", value("${{ join(',', resources.g.*.output.etag) }}")),
      after: key("a-${{ each.key }}", { ...pair, depends_on: ['g["${{ each.key }}"]', "resources.one", "twin.x"] }),
      fixed: key("fixed", value("${{ locals.mixed.fixed }}")),
      late: key("late", {
        body: { value: "v", tags: { etag: "${{ locals.again }}" } },
        read_headers: { a: "${{ locals.again }}" },
      }),
      named: key("${{ resources.g.x.output.etag }}"),
      triggered: key("triggered", { lifecycle: { replace_triggered_by: ["values.big.x", "${{ locals.again }}"] } }),
    },
    outputs: { ids: "${{ locals.ids }}", etag: "${{ locals.again }}" },
  });
  const known = scopeOf(stack, { 'g["x"]': { value: { etag: "e1" } }, 'g["y"]': { value: { etag: "e2" } } });

  it("depend on no more than they read", () => {
    const needs = (name: string) => declared(stack, name).dependsOn;
    expect(needs("one")).toEqual(['g["y"]']);
    expect(needs('twin["x"]')).toEqual(['g["x"]']);
    expect(needs("all")).toEqual(["g"]);
    expect(needs('after["y"]')).toEqual(['g["y"]', "one", 'twin["x"]']);
    expect(needs("fixed")).toBeUndefined();
    expect(needs("late")).toEqual(['g["x"]']);
  });

  it("carry only the values that they read", () => {
    expect(declared(stack, 'twin["x"]').source!.bindings).toEqual([
      { path: ["each", "key"], value: "x" },
      { path: ["values", "big", "x"], value: "1" },
    ]);
  });

  it("know ids and names before any output", () => {
    expect(resolved(stack, 'twin["y"]').body).toEqual({ value: "2 g-y" });
    expect(resolved(stack, "all").body).toEqual({ value: '["shop.azconfig.io/kv/g-x","shop.azconfig.io/kv/g-y"]' });
  });

  it("leave just the places that wait for an output unknown", () => {
    expect(resolved(stack, "late")).toMatchObject({
      body: { value: "v", tags: { etag: null } },
      unknownPaths: [["tags", "etag"]],
      incomplete: true,
    });
    expect(resolved(stack, "named")).toEqual({ kind: "deferred", type: KEY.split("@")[0] });
    expect(resolved(stack, "triggered")).toMatchObject({
      triggers: { "values.big.x": "1" },
      unknownTriggers: ["locals.again"],
    });
    expect(evaluateOutputs(stack.outputs, scopeOf(stack))).toMatchObject({
      ids: { kind: "known" },
      etag: { kind: "unknown" },
    });
  });

  it("resolve once outputs are known", () => {
    expect(resolved(stack, "late", known)).toEqual({
      address: expect.anything(),
      body: { value: "v", tags: { etag: "e1" } },
      headers: { read: { a: "e1" } },
    });
    expect(resolved(stack, "etags", known).body.value).toBe("e1,e2");
    expect(resolved(stack, "named", known).address.name).toBe("e1");
    expect(evaluateOutputs(stack.outputs, known).etag).toEqual({ kind: "known", value: "e1", sensitive: false });
  });

  it("fail, rather than send null, when an output lacks the member", () => {
    expect(resolved(stack, "late", scopeOf(stack, { 'g["x"]': { value: { eTag: "e" } } }))).toEqual({
      kind: "invalid",
      message: expect.stringMatching(/resources\.g\.x\.output\.etag is not there.*"eTag"/),
    });
  });

  it("carry what a loop over an output, or a branch on one, will need", () => {
    const looping = compile({
      values: { subnets: { a: "10.1", b: "10.2" }, fallback: "none" },
      data: { zones: exporting("zones") },
      resources: {
        a: key(
          "a",
          value({
            $json: {
              $for: "${{ data.zones.output.list }}",
              $as: "zone",
              $each: { "${{ zone }}": "${{ lookup(values.subnets, zone) }}" },
            },
          }),
        ),
        b: key("b", value("${{ data.zones.output.other || values.fallback }}")),
      },
    });
    const scope = scopeOf(looping, { "data.zones": { value: { list: ["b", "a"] } } });
    expect(resolved(looping, "a", scope).body.value).toBe('[{"b":"10.2"},{"a":"10.1"}]');
    expect(resolved(looping, "b", scope).body.value).toBe("none");
  });

  it.each([
    ["values.regoin", /values\.regoin is not declared.*"region"/],
    ["values.map.kee", /values\.map\.kee is not there.*"key"/],
    ["values.region || locals.nope", /locals\.nope is not declared/],
    ["var.region", /"values"/],
    ["resources.bb.id", /resources\.bb is not declared.*"b"/],
    ["data.b.id", /data\.b is not declared/],
    ["resources.b.etag", /has no etag; it has id, name, output$/],
    ["resources.b.versionless_id", /has no versionless_id/],
    ["resources.b.output.value", /not exported; add it to response_export_values/],
    ["resources.g.id || ''", /has for_each, and no instance "id"/],
    ["lookup(resources.g, values.region).id", /resources\.g\.west\.id is not there/],
    ["resources.*.id", /name one of them/],
    ["self.id", /self exists only in a postcondition/],
    ["resources.a.id", /a cycle: a -> a/],
  ])("refuse %s", (expression, message) => {
    const resources = {
      a: key("a", value(`\${{ ${expression} }}`)),
      b: key("b", { response_export_values: ["etag"] }),
      g: key("${{ each.key }}", { for_each: ["x"] }),
    };
    expect(problems({ values: { region: "west", map: { key: 1 } }, resources })).toEqual([
      expect.stringMatching(message),
    ]);
  });

  it("show a cycle through locals or through a whole group", () => {
    expect(problems({ locals: { a: "${{ locals.b }}", b: ["${{ locals.a }}"] } })).toEqual([
      "locals.b[0]: a cycle: locals.a -> locals.b -> locals.a",
    ]);
    const resources = {
      a: key("a", { depends_on: ["g"] }),
      g: key("${{ each.key }}", { for_each: ["x"], depends_on: ["a"] }),
    };
    expect(problems({ resources })).toEqual(['resources.a: a cycle: a -> g -> g["x"] -> a']);
  });
});

describe("conditions", () => {
  const LABEL = 'self.output.labels."service.k8s.alibaba/loadbalancer-id"';
  function verdict(condition: string, answer?: object) {
    const stack = compile({
      values: { what: "balancer" },
      data: {
        service: key("s", {
          response_export_values: { labels: "metadata.labels" },
          lifecycle: { postcondition: [{ condition, error_message: "${{ self.name }} has no ${{ values.what }}" }] },
        }),
      },
    });
    const declaration = stack.declarations[0]!;
    const { address } = declaration.spec!;
    const output = answer && exportOutput(declaration.spec!, answer as never, []);
    return checkConditions(declaration, "postcondition", scopeOf(stack), { address, output });
  }
  const answers = [
    { metadata: {} },
    { metadata: { labels: { app: "x" } } },
    { metadata: { labels: { "service.k8s.alibaba/loadbalancer-id": "lb" } } },
  ];

  it("can demand a label strictly, or only once there are labels", () => {
    expect(answers.map((answer) => verdict(`${LABEL} != null`, answer).kind)).toEqual(["fails", "fails", "holds"]);
    expect(answers.map((answer) => verdict(`!self.output.labels || ${LABEL} != null`, answer).kind)).toEqual([
      "holds",
      "fails",
      "holds",
    ]);
  });

  it("fail with the author's message, and wait for what is unknown", () => {
    expect(verdict(`${LABEL} != null`, answers[0])).toEqual({ kind: "fails", message: "s has no balancer" });
    expect(verdict(`${LABEL} != null`)).toEqual({ kind: "unknown" });
  });

  it("must be true or false", () => {
    expect(verdict(LABEL, answers[2])).toEqual({
      kind: "fails",
      message: expect.stringContaining("must be true or false, not text"),
    });
    expect(() => verdict("values.what")).toThrow("must be true or false, not text");
  });

  it("imply order, though the spec is known", () => {
    const precondition = [{ condition: "resources.b.output.locked == `false`", error_message: "locked" }];
    const stack = compile({ resources: { a: key("a", { lifecycle: { precondition } }), b: exporting("b") } });
    expect(declared(stack, "a")).toMatchObject({ dependsOn: ["b"], spec: {} });
    const scope = scopeOf(stack, { b: { value: { locked: true } } });
    expect(checkConditions(declared(stack, "a"), "precondition", scope)).toEqual({ kind: "fails", message: "locked" });
  });
});

describe("exports", () => {
  const answer = { id: "i", key: { kid: "k", kty: "RSA" }, tags: { "a.b": "c" }, list: [{ n: 2 }, { n: 1 }] };
  const output = (exports: unknown) => exportOutput(specOf({ response_export_values: exports }), answer, []).value;

  it("merge paths into one object of the same nesting", () => {
    expect(output(["key.kid", "key.kty", 'tags["a.b"]', "absent.x"])).toEqual({ key: answer.key, tags: answer.tags });
    expect(output(["*"])).toEqual(answer);
    expect(output(null)).toEqual({});
  });

  it("name the results of expressions, with null where one does not fit", () => {
    expect(output({ n: "sort(list[].n)", all: "@", odd: "length(absent)" })).toEqual({
      n: [1, 2],
      all: answer,
      odd: null,
    });
  });

  it("give vault objects an id without a version", () => {
    const stack = compile({
      resources: { s: secret("s", value("x")) },
      outputs: { id: "${{ resources.s.versionless_id }}" },
    });
    expect(evaluateOutputs(stack.outputs, scopeOf(stack)).id).toMatchObject({
      value: "https://shop.vault.azure.net/secrets/s",
    });
  });
});
