import { describe, expect, it } from "vitest";
import { decided, differing, type Case } from "./support.ts";

const [a, b, c] = [
  { name: "a", n: 1 },
  { name: "b", n: 2 },
  { name: "c", n: 3 },
];
const tags = { closed: [["tags"]] };
const set = { unordered: [["list"]] };
const hidden = { writeOnly: [["auth", "key"]] };
const flag = { json: [["value"]] };
const strict = { reportMissing: true } as const;

const cases: Record<string, [string, Case, string[]][]> = {
  members: [
    ["F02 defaults that the service adds", { declared: { x: 1 }, live: { x: 1, y: 2, z: [] } }, []],
    ["a changed value", { declared: { x: { y: 1, z: 1 } }, live: { x: { y: 2, z: 1 } } }, ["x.y"]],
    ["a value of another type", { declared: { x: 1 }, live: { x: "1" } }, ["x"]],
    [
      "a value that the service respelled",
      { declared: { x: "P1D" }, baseline: { x: "PT24H" }, live: { x: "PT24H", t: 1 } },
      [],
    ],
    [
      "a respelled value changed by hand",
      { declared: { x: "P1D" }, baseline: { x: "PT24H" }, live: { x: "PT1H" } },
      ["x"],
    ],
    [
      "a new declaration over a respelled value",
      { declared: { x: "P2D" }, previous: { x: "P1D" }, baseline: { x: "PT24H" } },
      ["x"],
    ],
    ["a member that never came back", { declared: { x: 1, y: 1 }, baseline: { x: 1 }, live: { x: 1, y: null } }, []],
    [
      "the same, with ignore_missing_property off",
      { declared: { x: 1, y: 1 }, baseline: { x: 1 }, both: strict },
      ["y"],
    ],
    ["a masked member", { declared: { y: "k" }, baseline: { y: "<redacted>" }, live: { y: "<redacted>", t: 1 } }, []],
    [
      "a masked member, with ignore_missing_property off",
      { declared: { y: "k" }, baseline: { y: "****" }, both: strict },
      ["y"],
    ],
    ["a member that came back once and is now gone", { declared: { tags: { t: "1" } }, live: {} }, ["tags.t"]],
    ["a member that came back once and is now blank", { declared: { x: "1" }, live: { x: "" } }, ["x"]],
    ["a member overwritten with asterisks", { declared: { x: "1" }, live: { x: "****" } }, ["x"]],
    ["a removed member that is still there", { declared: {}, previous: { x: 1 } }, ["x"]],
    ["a removed member that is gone", { declared: {}, previous: { x: 1 }, live: { x: null } }, []],
    [
      "null and empty against missing",
      { declared: { w: null, x: [], y: {}, z: "" }, live: { w: [], x: null }, adopting: true },
      [],
    ],
    ["false and zero against missing", { declared: { x: false, y: 0 }, live: {} }, ["x", "y"]],
    ["null against a value", { declared: { x: null }, live: { x: 1 } }, ["x"]],
    ["letter case", { declared: { x: "West" }, live: { x: "west" } }, ["x"]],
    [
      "letter case under ignore_casing",
      { declared: { x: "West" }, live: { x: "west" }, both: { ignoreCasing: true } },
      [],
    ],
    ["a read-only member", { declared: { id: "x" }, live: { id: "y" }, rules: { readOnly: [["id"]] } }, []],
    [
      "a member called __proto__",
      { declared: JSON.parse('{"__proto__":{"x":1},"constructor":1}') as Case["declared"], live: {} },
      ["__proto__.x", "constructor"],
    ],
    ["a missing member with no baseline", { declared: { x: 1 }, baseline: "missing", live: {} }, ["x"]],
    ["a missing member on adoption", { declared: { x: 1 }, live: {}, adopting: true }, ["x"]],
  ],
  "closed maps": [
    ["someone else's tag", { declared: { tags: {} }, live: { tags: { by: "me" } }, rules: tags }, ["tags.by"]],
    [
      "the service's own tag",
      { declared: { tags: {} }, baseline: { tags: { s: "1" } }, live: { tags: { s: "1" }, t: 1 }, rules: tags },
      [],
    ],
    ["tags that are not declared", { declared: {}, live: { tags: { by: "me" } }, rules: tags }, []],
    [
      "tags declared for the first time",
      { declared: { tags: {} }, previous: {}, baseline: { tags: { by: "me" } }, rules: tags },
      ["tags.by"],
    ],
  ],
  lists: [
    ["F03 named items in another order", { declared: { list: [a, b] }, live: { list: [b, a] } }, []],
    ["F03 a filter chain in another order", { declared: { list: ["x", "y"] }, live: { list: ["y", "x"] } }, ["list"]],
    ["F03 someone else's item", { declared: { list: [a] }, live: { list: [c, a] } }, ["list.c"]],
    ["someone else's item in an empty list", { declared: { list: [] }, live: { list: [c] } }, ["list.c"]],
    ["the service's own item", { declared: { list: [a] }, baseline: { list: [c, a] }, live: { list: [a, c] } }, []],
    ["a changed item that moved", { declared: { list: [a, b] }, live: { list: [{ ...b, n: 9 }, a] } }, ["list.b.n"]],
    ["a removed item", { declared: { list: [a] }, previous: { list: [a, b] } }, ["list.b"]],
    ["a vanished item", { declared: { list: [a, b] }, live: { list: [a] } }, ["list.b"]],
    [
      "ordered named items",
      { declared: { list: [a, b] }, live: { list: [b, a] }, rules: { ordered: [["list"]] } },
      ["list"],
    ],
    [
      "ordered named items declared anew",
      { declared: { list: [b, a] }, previous: { list: [a, b] }, rules: { ordered: [["list"]] } },
      ["list"],
    ],
    ["a set in another order", { declared: { list: [1, 2, 2] }, live: { list: [2, 1, 2] }, rules: set }, []],
    ["a set with another item", { declared: { list: [1, 2] }, live: { list: [2, 3] }, rules: set }, ["list"]],
    [
      "a set of maps with added members",
      {
        declared: { list: [{ id: 1 }, { id: 2 }] },
        live: {
          list: [
            { id: 2, x: 0 },
            { id: 1, x: 0 },
          ],
        },
        rules: set,
      },
      [],
    ],
    [
      "a respelled set item",
      { declared: { list: ["A", "b"] }, baseline: { list: ["a", "b"] }, live: { list: ["b", "a"] }, rules: set },
      [],
    ],
    [
      "a respelled set item removed by hand",
      { declared: { list: ["A", "b"] }, baseline: { list: ["a", "b"] }, live: { list: ["b"] }, rules: set },
      ["list"],
    ],
    [
      "a respelled set item no longer declared",
      { declared: { list: ["b"] }, previous: { list: ["A", "b"] }, baseline: { list: ["a", "b"] }, rules: set },
      ["list"],
    ],
  ],
  "JSON in strings": [
    ["reformatted", { declared: { value: '{"a":1,"b":[2]}' }, live: { value: '{ "b": [2], "a": 1 }' } }, []],
    ["a changed member", { declared: { value: '{"a":1,"b":2}' }, live: { value: '{"a":1,"b":3}' } }, ["value.b"]],
    ["an added member", { declared: { value: '{"a":1}' }, live: { value: '{"a":1,"b":null}' } }, ["value.b"]],
    ["null for an empty string", { declared: { value: '{"a":""}' }, live: { value: '{"a":null}' } }, ["value.a"]],
    [
      "named items in another order",
      { declared: { value: JSON.stringify([a, b]) }, live: { value: JSON.stringify([b, a]) } },
      ["value[0].name", "value[0].n", "value[1].name", "value[1].n"],
    ],
    ["bare numbers", { declared: { value: "1.0" }, live: { value: "1.00" } }, ["value"]],
    ["respelled numbers", { declared: { value: '{"v":1.10}' }, live: { value: '{"v":1.1}' } }, ["value.v"]],
    [
      "big integers",
      { declared: { value: '{"v":9007199254740993}' }, live: { value: '{"v":9007199254740992}' }, rules: flag },
      ["value.v"],
    ],
    ["equal big integers", { declared: { value: "[9007199254740993]" }, live: { value: "[ 9007199254740993 ]" } }, []],
    ["a number against its digits", { declared: { value: "[1.10]" }, live: { value: '["1.10"]' } }, ["value"]],
    [
      "a document saved by an editor",
      { declared: { value: '{"p":50}' }, live: { value: '{"p":50.0,"d":"","c":{"f":[]}}' }, rules: flag },
      [],
    ],
    [
      "a document given an empty member",
      { declared: { value: '{"a":""}' }, previous: { value: "{}" }, rules: flag },
      ["value.a"],
    ],
    [
      "a document given an empty list",
      { declared: { value: '{"a":[],"b":{}}' }, previous: { value: "{}" }, rules: flag },
      ["value.a", "value.b"],
    ],
    [
      "text nested too deeply to walk",
      { declared: { value: "[".repeat(2e4) + "]".repeat(2e4) }, live: { value: "[]" } },
      ["value"],
    ],
  ],
  "hidden members": [
    ["write-only and unchanged", { declared: { auth: { key: "k" } }, baseline: {}, rules: hidden, both: strict }, []],
    [
      "write-only and changed",
      { declared: { auth: { key: "new" } }, previous: { auth: { key: "k" } }, baseline: {}, rules: hidden },
      ["auth.key"],
    ],
    [
      "write-only and removed",
      { declared: {}, previous: { auth: { key: "k" } }, baseline: {}, rules: hidden },
      ["auth.key"],
    ],
    [
      "write-only on adoption",
      { declared: { auth: { key: "k" } }, live: {}, rules: hidden, adopting: true },
      ["auth.key"],
    ],
    ["unreadable at the same version", { declared: { v: "k" }, live: {}, seen: { unreadable: [["v"]] } }, []],
    [
      "an unreadable secret at another version",
      { declared: { v: "k" }, live: {}, seen: { unreadable: [["v"]], version: "2" }, rules: { secret: [["v"]] } },
      ["v"],
    ],
    [
      "anything else unreadable at another version",
      { declared: { v: "k" }, live: {}, seen: { unreadable: [["v"]], version: "2" } },
      [],
    ],
    [
      "unreadable and changed",
      { declared: { v: "new" }, previous: { v: "k" }, live: {}, seen: { unreadable: [["v"]] } },
      ["v"],
    ],
    [
      "a secret map, as a whole",
      { declared: { s: { x: 1, y: 1 } }, live: { s: { x: 2, y: 2 } }, rules: { secret: [["s"]] } },
      ["s"],
    ],
    [
      "a secret's letter case",
      { declared: { s: "Pw" }, live: { s: "pw" }, both: { ignoreCasing: true, secretPaths: [["s"]] } },
      ["s"],
    ],
    [
      "an item whose name is secret",
      { declared: { list: [a] }, live: { list: [{ ...a, n: 2 }] }, both: { secretPaths: [["list", 0, "name"]] } },
      ["list[0].n"],
    ],
  ],
  ignore_changes: [
    ["everything", { declared: { x: 1 }, live: { x: 2 }, both: { ignoreChanges: [[]] } }, []],
    [
      "a member of every item",
      { declared: { list: [a] }, live: { list: [{ ...a, n: 5 }] }, both: { ignoreChanges: [["list", "*", "n"]] } },
      [],
    ],
    [
      "an item that moved",
      { declared: { list: [a, b] }, live: { list: [c, { ...a, n: 5 }, b] }, both: { ignoreChanges: [["list", 0]] } },
      ["list.c"],
    ],
    [
      "lifted, over someone else's value",
      { declared: { x: 1 }, baseline: { x: 2 }, earlier: { ignoreChanges: [["x"]] } },
      ["x"],
    ],
    [
      "lifted, inside a string",
      { declared: { v: '{"on":false}' }, baseline: { v: '{"on":true}' }, earlier: { ignoreChanges: [["v", "on"]] } },
      ["v.on"],
    ],
  ],
};

describe.each(Object.entries(cases))("comparing %s", (_, rows) => {
  it.each(rows)("%s", (_name, given, fields) => {
    expect(differing(given)).toEqual(fields);
  });
});

it("indexes a difference by the declared list, or by the live one for an item that only it has", () => {
  expect(decided({ declared: { list: [a, b] }, live: { list: [{ ...b, n: 9 }, a, c] } }).differences).toEqual([
    { path: ["list", 1, "n"], field: "list.b.n", before: 9, after: 2 },
    { path: ["list", 2], field: "list.c", before: c },
  ]);
});

it("finds the one change in reversed lists of 20,000 items", () => {
  const named = Array.from({ length: 20_000 }, (_, i) => ({ name: `f${String(i)}`, n: i }));
  const list = named.map(({ n }) => ({ n }));
  const live = {
    named: named.with(7, { name: "f7", n: -1 }).reverse(),
    list: list.map((item) => ({ ...item, x: 1 })).reverse(),
  };
  expect(differing({ declared: { named, list }, live, rules: set })).toEqual(["named.f7.n"]);
});
