import { expect, it } from "vitest";
import { compile, declared, resolved, secret } from "./support.ts";

const SKILLSET = { type: "Microsoft.Search/searchServices/skillsets@2024-07-01", parent_id: "shop.search.windows.net" };

const stackWith = (plain: unknown, sensitive: unknown) =>
  compile({
    resources: {
      a: { ...SKILLSET, name: "a", body: { skills: plain }, sensitive_body: { skills: sensitive } },
      other: secret("other", { body: { value: "v" }, response_export_values: ["id"] }),
    },
  });

it.each<[string, unknown, unknown, unknown, unknown[]]>([
  [
    "merges named items in any order, and adds new ones",
    [{ name: "one", kind: "a" }, { kind: "unnamed" }, { name: "two", with: { url: "u", old: 1 } }],
    [{ name: "two", with: { token: "hush", old: null } }, { name: "three" }],
    [
      { name: "one", kind: "a" },
      { kind: "unnamed" },
      { name: "two", with: { url: "u", token: "hush" } },
      { name: "three" },
    ],
    [
      ["skills", 2, "with", "token"],
      ["skills", 3],
    ],
  ],
  [
    "merges unnamed items of lists of one length by position",
    [{ kind: "a" }, { kind: "b" }],
    [{}, { token: "hush" }],
    [{ kind: "a" }, { kind: "b", token: "hush" }],
    [["skills", 1, "token"]],
  ],
  ["replaces unnamed items of another length", [{ a: 1 }, { a: 2 }], [{ b: 3 }], [{ b: 3 }], [["skills"]]],
  ["replaces a list of texts", ["a"], ["hush"], ["hush"], [["skills"]]],
  ["empties a list", [{ name: "one" }], [], [], [["skills"]]],
])("sensitive_body %s", (_, plain, sensitive, skills, secretPaths) => {
  const spec = declared(stackWith(plain, sensitive), "a").spec!;
  expect([spec.body.skills, spec.secretPaths]).toEqual([skills, secretPaths]);
});

it("does not take the name that picks an item for a secret", () => {
  const stack = stackWith([{ name: "embedder", kind: "a" }], [{ name: "embedder", token: "hush" }]);
  expect(declared(stack, "a").spec!.secretTexts).toEqual(["hush"]);
});

it("waits for a name that is not known yet", () => {
  const stack = stackWith([{ name: "${{ resources.other.output.id }}" }], [{ name: "one", token: "hush" }]);
  expect(resolved(stack, "a").unknownPaths).toEqual([["skills"]]);
});
