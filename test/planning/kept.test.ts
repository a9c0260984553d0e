import { expect, it } from "vitest";
import type { JsonObject } from "../../shared/core/json.ts";
import { decided, type Case } from "./support.ts";

const edited = (given: Case) => ({
  ...given,
  previous: given.previous ?? given.declared,
  declared: { ...given.declared, edit: 1 },
  rules: { kept: [[]], ...given.rules },
});

it.each<[string, Case, JsonObject, string[]]>([
  [
    "members at any depth",
    { declared: { m: { a: 1 } }, live: { m: { a: 1, b: 2 }, c: [3] } },
    { m: { a: 1, b: 2 }, c: [3] },
    [],
  ],
  ["not what is removed", { declared: {}, previous: { a: 1 }, live: { a: 1, b: 2 } }, { b: 2 }, []],
  [
    "not what the service sets",
    { declared: {}, live: { m: { id: 1 }, n: null }, rules: { readOnly: [["m", "id"]] } },
    {},
    [],
  ],
  ["nothing in a patch", { declared: {}, live: { a: 1 }, rules: { kept: [] } }, {}, []],
  [
    "the members of an unnamed item, with that item",
    {
      declared: { l: [{ at: "new" }, { at: "old" }] },
      previous: { l: [{ at: "old" }] },
      live: { l: [{ at: "old", x: 1 }] },
    },
    { l: [{ at: "new" }, { at: "old", x: 1 }] },
    [],
  ],
  [
    "no secret for an unnamed item that may be another",
    {
      declared: { l: [{ at: "new" }] },
      previous: { l: [{ at: "old" }] },
      live: { l: [{ at: "old", x: 1, key: "theirs" }] },
      rules: { secret: [["l", "*", "key"]] },
    },
    { l: [{ at: "new", x: 1 }] },
    ["l[0].key"],
  ],
  [
    "nothing of another kind",
    { declared: { kind: "b" }, previous: { kind: "a" }, live: { kind: "a", x: 1 } },
    { kind: "b" },
    ["x"],
  ],
  ["no mask", { declared: {}, live: { m: { user: "u", pw: "****" } } }, { m: { user: "u" } }, ["m.pw"]],
  [
    "no credential that is never returned",
    { declared: {}, live: { m: { user: "u" } }, rules: { writeOnly: [["m", "pw"]] } },
    { m: { user: "u" } },
    ["m.pw"],
  ],
])("an update keeps %s", (_, given, body, lost) => {
  const decision = decided(edited(given));
  expect(decision.body).toEqual({ ...body, edit: 1 });
  const shown = decision.differences.map(({ field }) => field);
  expect(shown).toEqual(expect.arrayContaining(lost));
  const repair = decided({ ...edited(given), options: { repairing: true } });
  expect(repair.action).toBe(lost.length > 0 ? "conflict" : "update");
});
