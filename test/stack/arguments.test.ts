import { describe, expect, it } from "vitest";
import { matchesPattern } from "../../shared/language/parse/patterns.ts";
import { compile, key, KEY, problems, refusal, secret, specOf, stackNameOf } from "./support.ts";

describe("arguments", () => {
  it("reach the spec", () => {
    const { address, ...spec } = specOf({
      label: "prod",
      body: { value: "v", tags: { a: "1", gone: "x" } },
      sensitive_body: { tags: { b: "hush", gone: null } },
      sensitive_body_version: { 'tags["b"]': 2 },
      ignore_casing: true,
      ignore_missing_property: false,
      response_export_values: ["etag"],
      replace_triggers_refs: ["tags.a"],
      replace_triggers_external_values: [1],
      locks: ["z", "a", "z"],
      retry: { error_message_regex: ["(?i)busy"], multiplier: 2 },
      timeouts: { create: "2h45m", read: "1.5s" },
      create_headers: { "x-count": 3 },
      delete_query_parameters: { force: ["yes", 1] },
      adopt: true,
      on_drift: "repair",
      on_delete: "release",
      when_delete_blocked: { error_regex: "20226", update: { tags: {} } },
      lifecycle: { prevent_destroy: true, ignore_changes: ["value.enabled", 'tags["a.b"]', "fields[*].x", "a[0]"] },
    });
    expect(address).toMatchObject({ id: "shop.azconfig.io/kv/a", label: "prod" });
    expect(spec).toEqual({
      body: { value: "v", tags: { a: "1", b: "hush" } },
      secretPaths: [["tags", "b"]],
      secretTexts: ["hush"],
      secretVersions: [{ path: ["tags", "b"], version: "2" }],
      ignoreCasing: true,
      reportMissing: true,
      exports: ["etag"],
      triggers: { "body.tags.a": "1" },
      externalTrigger: [1],
      locks: ["a", "z"],
      retry: {
        patterns: ["(?i)busy"],
        intervalSeconds: 10,
        maxIntervalSeconds: 180,
        multiplier: 2,
        randomizationFactor: 0.5,
      },
      timeouts: { create: 9_900_000, read: 1500 },
      headers: { create: { "x-count": "3" } },
      query: { delete: { force: ["yes", "1"] } },
      adopt: true,
      repair: true,
      onDelete: "release",
      whenDeleteBlocked: { pattern: "20226", update: { tags: {} } },
      preventDestroy: true,
      ignoreChanges: [
        ["value", "enabled"],
        ["tags", "a.b"],
        ["fields", "*", "x"],
        ["a", 0],
      ],
    });
  });

  it("add nothing when they are null, empty or at their default", () => {
    const spelled = {
      label: null,
      body: null,
      ignore_casing: false,
      ignore_missing_property: true,
      replace_triggers_external_values: null,
      locks: [],
      timeouts: {},
      read_headers: {},
      on_delete: "delete",
      on_drift: "report",
      lifecycle: { ignore_changes: [], precondition: [] },
    };
    const stack = compile({ resources: { a: key("a", spelled) } });
    expect(stack.declarations).toEqual([{ key: "a", spec: { address: specOf({}).address, body: {} } }]);
  });

  it("take paths that start with body, as Terraform writes them", () => {
    const more = { replace_triggers_refs: ["body.value"], lifecycle: { ignore_changes: ["body.tags", "all"] } };
    const spec = specOf({ body: { value: "v" }, ...more });
    expect([Object.values(spec.triggers!), spec.ignoreChanges]).toEqual([["v"], [["tags"], []]]);
    expect(specOf({ body: { body: {}, all: 1 }, schema_validation_enabled: false, ...more }).ignoreChanges).toEqual([
      ["body", "tags"],
      ["all"],
    ]);
  });

  it("take all as every path", () => {
    expect(specOf({ lifecycle: { ignore_changes: "all" } }).ignoreChanges).toEqual([[]]);
  });

  it.each([
    [{ boddy: {} }, /a\.boddy: unknown argument "boddy".*"body"/],
    [{ count: 2 }, /"for_each"/],
    [{ prevent_destroy: true }, /belongs in lifecycle/],
    [{ lifecycle: { ignore_change: [] } }, /lifecycle\.ignore_change: .*"ignore_changes"/],
    [
      { retry: { error_message_regex: ["a"], intervall: 1 } },
      /retry\.intervall: .*"interval_seconds"|retry\.intervall: unknown/,
    ],
    [{ retry: { interval_seconds: 1 } }, /retry\.error_message_regex: is required/],
    [{ retry: { error_message_regex: ["(?<=a)b"] } }, /error_message_regex\[0\]: .*Go syntax/],
    [{ type: KEY.replace("keyValues", "keyValue") }, /a\.type: unknown type .*keyValues"/],
    [{ type: null }, /a\.type: is required/],
    [{ parent_id: "" }, /a\.parent_id: /],
    [{ name: true }, /a\.name: must be text/],
    [{ body: '{"value":"x"}' }, /a\.body: must be a map, not a string/],
    [{ body: [] }, /a\.body: must be a map/],
    [{ body: { $file: "x.json" } }, /a\.body: \$file is read by the command line/],
    [{ timeouts: { create: "5 minutes" } }, /timeouts\.create: is not a duration/],
    [{ timeouts: { create: 30 } }, /timeouts\.create: must be a duration with a unit/],
    [{ timeouts: { create: "0s" } }, /above zero/],
    [{ locks: [""] }, /locks\[0\]: cannot be empty/],
    [{ adopt: "yes" }, /adopt: must be true or false, not text/],
    [{ enabled: "no" }, /enabled: must be true or false/],
    [{ enabled: null }, /enabled: must be true or false, not null/],
    [{ on_delete: "keep" }, /delete, release, purge/],
    [{ read_headers: { AUTHORIZATION: "x" } }, /read_headers\.AUTHORIZATION: .*cannot be replaced/],
    [{ create_headers: { Host: "x" } }, /cannot be replaced/],
    [{ create_headers: { a: "x\r\nb: y" } }, /on one line/],
    [{ read_query_parameters: { a: "x" } }, /must be a list/],
    [{ read_query_parameters: JSON.parse('{"__proto__": "x"}') }, /__proto__: must be a list/],
    [{ response_export_values: ["fields[0]"] }, /response_export_values\[0\]: is not a dotted path/],
    [{ response_export_values: { a: "b[" } }, /response_export_values\.a: not a valid JMESPath/],
    [{ replace_triggers_refs: ["a = b"] }, /compare with ==/],
    [{ lifecycle: { ignore_changes: ["a..b"] } }, /ignore_changes\[0\]: is not a path/],
    [{ lifecycle: { precondition: [{ condition: "`true`" }] } }, /precondition\[0\]\.error_message: is required/],
    [{ when_delete_blocked: { error_regex: "x" } }, /when_delete_blocked\.update: /],
    [{ credential: "x" }, /cannot define types or credentials/],
    [{ depends_on: ["b"] }, /depends_on\[0\]: b is not declared/],
  ])("refuse %j", (more, message) => {
    expect(problems({ resources: { a: key("a", more) } })).toEqual([expect.stringMatching(message)]);
  });

  it("that only write are refused in a lookup", () => {
    expect(problems({ data: { a: key("a", { body: {} }) } })).toEqual(["data.a.body: body cannot be used in a lookup"]);
  });

  it("match retry patterns as Go does, in linear time", () => {
    expect(matchesPattern("(?i)BUSY", "it is busy now")).toBe(true);
    expect(matchesPattern("^busy", "it is busy")).toBe(false);
    expect(matchesPattern("(a+)+$", `${"a".repeat(5000)}!`)).toBe(false);
  });
});

describe("a label in the query maps", () => {
  const query = (label: string) => ({ label: [label], other: ["x"] });

  it("becomes the label", () => {
    const spec = specOf({ create_query_parameters: query("prod"), read_query_parameters: { label: ["prod"] } });
    expect(spec.address.label).toBe("prod");
    expect(spec.query).toEqual({ create: { other: ["x"] } });
  });

  it.each([
    { create_query_parameters: query("prod"), delete_query_parameters: query("dev") },
    { label: "prod", read_query_parameters: { Label: ["dev"] } },
    { delete_query_parameters: query("dev") },
    { create_query_parameters: { label: ["a", "b"] } },
  ])("is refused where it would address another item: %j", (more) => {
    expect(problems({ resources: { a: key("a", more) } })).toEqual([expect.stringContaining("another item")]);
  });

  it("is an ordinary parameter for a type without labels", () => {
    const { declarations } = compile({
      resources: { a: secret("a", { body: { value: "v" }, read_query_parameters: query("x") }) },
    });
    expect(declarations[0]!.spec!.query).toEqual({ read: query("x") });
  });
});

describe("a stack", () => {
  it("has all its problems listed at once", () => {
    const found = problems({
      stack: "no spaces",
      types: {},
      on_drift: "fix",
      locals: { x: "${{ values.nope }}" },
      resources: {
        a: key("same", { timeouts: { read: "soon" }, lockz: [] }),
        b: key("same", { parent_id: "https://SHOP.azconfig.io/" }),
        c: key("c", { body: "text", depends_on: ["d"] }),
        d: key("d", { body: { value: "${{ resources.c.id }}" } }),
      },
      outputs: { o: "${{ resources.a.output.etag }}" },
    });
    expect(found.map((line) => line.split(": ")[0]).sort()).toEqual([
      "locals.x",
      "on_drift",
      "outputs.o",
      "resources.a.lockz",
      "resources.a.timeouts.read",
      "resources.b",
      "resources.c",
      "resources.c.body",
      "stack",
      "types",
    ]);
    expect(found).toContain("resources.c: a cycle: c -> d -> c");
    expect(found.join()).toContain("b and a are the same resource");
  });

  it("F01 may hold one key under several labels", () => {
    const labels = [null, "prod", "release/1.2"];
    const resources = Object.fromEntries(labels.map((label, i) => [`k${i}`, key("shop/api:url", { label })]));
    expect(compile({ resources }).declarations.map(({ spec }) => spec!.address.label ?? null)).toEqual(labels);
  });

  it("has a name that needs no value but its own", () => {
    const stack = {
      stack: "shop-${{ values.env }}",
      values: { env: "dev" },
      sensitive_values: ["password"],
      resources: { a: { body: { value: "${{ values.password }}" } } },
    };
    expect(stackNameOf(stack)).toBe("shop-dev");
    expect(refusal(() => stackNameOf({ ...stack, values: {}, required_values: ["env"] }))).toEqual([
      expect.stringMatching(/env has no value.*TRIMTAB_VAR_env/),
    ]);
    expect(refusal(() => stackNameOf({ stack: "${{ resources.a.name }}" }))).toEqual([
      expect.stringContaining("only values"),
    ]);
  });

  it("says which input is missing, once", () => {
    const resources = { a: key("a", { body: { value: "x${{ values.password }}" } }) };
    expect(problems({ sensitive_values: ["password"], resources })).toEqual([
      expect.stringMatching(/^sensitive_values\[0\]: password has no value/),
    ]);
  });

  it.each([["[]"], [""], ["just text"]])("is not %j", (text) => {
    expect(problems(text)).toEqual([expect.stringContaining("a stack is a map")]);
  });

  it("cannot make the server read a file", () => {
    const found = problems({
      include: ["a.yaml"],
      values: { v: [{ $file: "/etc/passwd" }] },
      resources: { $file: "r.yaml" },
    });
    expect(found).toEqual(Array(3).fill(expect.stringContaining("the server reads no files")));
  });
});
