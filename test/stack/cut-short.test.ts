// Text that was cut short, or a secret that never arrived, must not read as a request to clear something.
import { describe, expect, it } from "vitest";
import { parseText } from "../../shared/language/parse/text.ts";
import { compile, key, KEY } from "./support.ts";

const HEAD = `stack: shop\nresources:\n  a:\n    type: ${KEY}\n    parent_id: shop.azconfig.io\n    name: a\n`;

describe("a member with nothing after its colon", () => {
  it.each([
    ["    sensitive_body:", "sensitive_body"],
    ["    body:\n", "body"],
    ["    body:\n      value: \n\n# the end\n", "body.value"],
    ["    body:\n      value: |\n", "body.value"],
    ["    body:\n      tags: # the teams\r\n", "body.tags"],
    ["    label:", "label"],
    ["    lifecycle:\n      ignore_changes:\n        -", "lifecycle.ignore_changes[0]"],
    ["    label:\n    body: { value: x }", "label"],
    ["    lifecycle:\n      prevent_destroy:\n    body: { value: x }", "lifecycle.prevent_destroy"],
  ])("is refused in %j", (rest, place) => {
    expect(() => parseText(HEAD + rest)).toThrow(`resources.a.${place}: is empty, as if the file were cut short`);
  });

  it.each([
    ["    body:\n      value: null", null],
    ["    body:\n      value: ~\n", null],
    ['    body:\n      value: ""', ""],
    ["    body:\n      value:\n    label: x", null],
    ["    body:\n      value: |\n        ends with:\n", "ends with:\n"],
    ["    body:\n      value: |\n        # a heading\n", "# a heading\n"],
  ])("is not what %j has", (rest, value) => {
    expect(parseText(HEAD + rest)).toMatchObject({ resources: { a: { body: { value } } } });
  });
});

describe("a secret that is not the real one", () => {
  const stack = (m: unknown, more: object) => ({
    stack: "shop",
    values: { m },
    sensitive_values: ["m"],
    resources: { a: { ...key("a"), body: {}, ...more } },
  });

  it.each(["${PW}", "#{pw}#", "#{pw}", "${{ secrets.PW }}", "{{pw}}", "***"])("is missing when it is %j", (text) => {
    expect(() => compile(stack(text, { body: { value: "${{ values.m }}" } }))).toThrow("m has no value");
  });

  it("is refused as a part of a sensitive map, where that part is read", () => {
    const login = { body: { value: "Password=${{ values.m.pw }}" } };
    expect(() => compile(stack({ pw: "" }, login))).toThrow("empty or an unexpanded");
    expect(() => compile(stack({ pw: "" }, { body: { value: "${{ to_string(values.m) }}" } }))).toThrow("empty or an");
    expect(compile(stack({ pw: "p", spare: "" }, login)).declarations[0]?.spec?.body).toEqual({ value: "Password=p" });
  });

  it("is refused as null, unless the null is written in its place", () => {
    const withValue = (value: unknown) => compile(stack({ pw: null }, { sensitive_body: { value } }));
    expect(() => withValue("${{ values.m.pw }}")).toThrow("comes from a secret that is null");
    expect(withValue(null).declarations[0]?.spec?.body).toEqual({});
  });

  it.each([
    "postgres://u:(sensitive)@h/db",
    "Bearer (sensitive)",
    "Password='(sensitive)'",
    'Server=a; Password = "(sensitive)"',
    "{'password': '(sensitive)'}",
    "user: a\npassword: (sensitive)\n",
  ])("is refused as the mask in %j", (value) => {
    expect(() => compile(stack("p", { body: { value } }))).toThrow("holds a mask");
  });
});
