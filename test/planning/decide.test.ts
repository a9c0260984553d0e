import { describe, expect, it } from "vitest";
import type { JsonObject } from "../../shared/core/json.ts";
import { applyUnblockingUpdate } from "../../shared/planning/decide/blocked-delete.ts";
import { alterations, decideRemoval, matchesIntent } from "../../shared/planning/decide/decide.ts";
import type { Observation, ResourceType } from "../../shared/model/driver.ts";
import type { Spec } from "../../shared/model/stack.ts";
import { decided, present, situationOf, specOf, typeWith, type Case } from "./support.ts";

const same = { declared: { x: 1 } };
const changed = { declared: { x: 2 }, previous: { x: 1 } };
const fixed = { ...changed, rules: { immutable: [["x"]] } };
const filled = { ...fixed, traits: { holdsData: "its documents" } };
const absent = { live: { state: "absent" } } as const;
const fields = { immutable: [["list", "*", "type"]] };
const title = { name: "title", type: "text" };

describe("deciding", () => {
  it.each<[string, Case, string, string?]>([
    ["nothing changed", same, "none none"],
    ["a changed value", changed, "update write", "Changes x"],
    ["a new resource", { ...same, adopting: true, options: absent }, "create write", "Does not exist"],
    ["a vanished resource", { ...same, options: absent }, "create write", "vanished"],
    [
      "F05 a soft-deleted name",
      {
        ...same,
        adopting: true,
        options: { live: { state: "soft-deleted" } },
        traits: { cost: () => ({ note: "recovers it" }) },
      },
      "create write",
      "recovers it",
    ],
    ["an expired job", { ...same, options: absent, traits: { expires: true } }, "none none"],
    ["an expired job declared differently", { ...changed, options: absent, traits: { expires: true } }, "create write"],
    ["F08 someone else's resource", { ...same, options: { applied: undefined } }, "conflict none", "adopt: true"],
    ["F08 adopting what matches", { ...same, adopting: true }, "adopt none"],
    ["adopting what differs", { ...changed, adopting: true }, "adopt write"],
    ["adopting what must be rebuilt", { ...fixed, adopting: true }, "conflict none loss"],
    [
      "the same with consent",
      { ...fixed, adopting: true, options: { allowDataLoss: true } },
      "adopt delete-then-write loss",
    ],
    ["one that matches but is unusable", { ...same, seen: { failed: "never issued" } }, "update write", "never issued"],
    [
      "an unusable one that cannot be updated",
      {
        ...same,
        seen: { failed: "bad canary-7f3a" },
        both: { secretTexts: ["canary-7f3a"] },
        traits: { cost: () => ({ replace: true }) },
      },
      "replace delete-then-write",
      "bad (sensitive)",
    ],
    ["only exports changed", { ...same, now: { exports: ["id"] } }, "record none"],
    ["only update headers changed", { ...same, now: { headers: { update: { a: "b" } } } }, "record none"],
    ["a declaration that catches up with the service", { ...changed, live: { x: 2 } }, "record none"],
    ["a new value for an ignored member", { ...changed, both: { ignoreChanges: [["x"]] } }, "record none"],
    ["an immutable member", fixed, "replace delete-then-write", "x cannot change in place"],
    ["F10 an added item", { declared: { list: [title] }, previous: { list: [] }, rules: fields }, "update write"],
    [
      "F10 an altered item",
      { declared: { list: [{ ...title, type: "int" }] }, previous: { list: [title] }, rules: fields },
      "replace delete-then-write",
      "list.title.type",
    ],
    [
      "a removed map with an immutable member",
      { declared: {}, previous: { k: { size: 1 } }, rules: { immutable: [["k", "size"]] } },
      "replace delete-then-write",
    ],
    [
      "a replace by the type's own judgement",
      { ...changed, traits: { cost: () => ({ replace: true }) } },
      "replace delete-then-write",
    ],
    [
      "an impossible change",
      { ...changed, traits: { cost: () => ({ impossible: "Models are final" }) } },
      "conflict none",
      "Models are final",
    ],
    [
      "an immutable member with no delete call",
      { ...fixed, traits: { canDelete: false } },
      "conflict none",
      "new name",
    ],
    [
      "F11 a replace in a vault",
      { ...same, traits: { softDeletes: true }, options: { forceReplace: true } },
      "replace write",
    ],
    ["F10 a rebuild without consent", filled, "conflict none loss", "its documents"],
    ["a rebuild with consent", { ...filled, options: { allowDataLoss: true } }, "replace delete-then-write loss"],
    ["a rebuild under on_delete: purge", { ...filled, now: { onDelete: "purge" } }, "replace delete-then-write loss"],
    [
      "a rebuild in a repair",
      { ...filled, options: { allowDataLoss: true, repairing: true } },
      "conflict none",
      "repair never",
    ],
    [
      "a replace while protection is being lifted",
      { ...fixed, earlier: { preventDestroy: true } },
      "conflict none",
      "prevent_destroy",
    ],
    ["a replace while protection is being set", { ...fixed, now: { preventDestroy: true } }, "conflict none"],
    [
      "a changed trigger",
      { ...same, earlier: { triggers: { t: 1 } }, now: { triggers: { t: null } } },
      "replace delete-then-write",
      "trigger t",
    ],
    ["a new trigger", { ...same, now: { triggers: { constructor: 1 } } }, "record none"],
    [
      "an unknown trigger",
      { ...same, earlier: { triggers: { t: 1 } }, now: { unknownTriggers: ["t"] } },
      "record none",
      "may be replaced",
    ],
    [
      "a changed external value",
      { ...same, earlier: { externalTrigger: [1] }, now: { externalTrigger: [2] } },
      "replace delete-then-write",
    ],
    ["an external value from null", { ...same, now: { externalTrigger: 1 } }, "record none"],
    ["an external value to null", { ...same, earlier: { externalTrigger: 1 } }, "record none"],
    ["an unknown value", { declared: { x: null }, live: {}, now: { unknownPaths: [["x"]] } }, "update write"],
    ["an unknown body", { declared: {}, now: { unknownPaths: [[]] } }, "update write", "the body"],
    [
      "an unknown immutable value",
      { ...filled, declared: { x: null }, now: { unknownPaths: [["x"]] } },
      "update write",
      "may be replaced",
    ],
    [
      "a raised version",
      {
        ...same,
        earlier: { secretVersions: [{ path: ["x"], version: "1" }] },
        now: { secretVersions: [{ path: ["x"], version: "2" }] },
      },
      "update write",
    ],
    ["the same version", { ...same, both: { secretVersions: [{ path: ["x"], version: "1" }] } }, "none none"],
  ])("%s", (_, given, outcome, reason = "") => {
    const decision = decided(given);
    expect(`${decision.action} ${decision.requests}${decision.dataLoss ? " loss" : ""}`).toBe(outcome);
    expect(decision.reason).toContain(reason);
  });

  it("shows the difference of a conflict", () => {
    expect(decided({ ...changed, options: { applied: undefined } }).differences).toEqual([
      { path: ["x"], field: "x", before: 1, after: 2 },
    ]);
  });

  it("lists each unknown place of a new resource on its own", () => {
    const { differences } = decided({
      declared: { x: { y: 1 }, z: { k: 1, u: null } },
      now: { unknownPaths: [["z", "u"]] },
      options: absent,
    });
    expect(differences.map(({ field }) => field)).toEqual(["x", "z.k", "z.u"]);
  });
});

describe("the body of an update", () => {
  const ignoring = (...path: (string | number)[]) => ({ ignoreChanges: [path] });
  it.each<[string, Case, JsonObject]>([
    [
      "F07 keeps a toggle inside a string",
      {
        declared: { v: '{"on":false,"n":9007199254740993}' },
        live: { v: '{"on":true,"n":1}' },
        both: ignoring("v", "on"),
      },
      { v: '{"on":true,"n":9007199254740993}' },
    ],
    [
      "keeps a string as written when nothing in it is taken",
      { declared: { v: '{ "on": true }' }, live: { v: '{"on":true}' }, both: ignoring("v", "on") },
      { v: '{ "on": true }' },
    ],
    [
      "keeps an ignored member that was never declared",
      { declared: {}, live: { m: { k: 1, other: 1 } }, both: ignoring("m", "k") },
      { m: { k: 1 } },
    ],
    ["leaves out an ignored member that was removed", { declared: { k: 1 }, live: {}, both: ignoring("k") }, {}],
    [
      "follows named items and seeds new ones",
      {
        declared: {
          l: [
            { name: "a", n: 1 },
            { name: "b", n: 1 },
          ],
        },
        live: { l: [{ name: "b", n: 7 }] },
        both: ignoring("l", "*", "n"),
      },
      {
        l: [
          { name: "a", n: 1 },
          { name: "b", n: 7 },
        ],
      },
    ],
    [
      "sends a rotated secret back",
      { declared: { k: "seed" }, live: { k: "rotated" }, rules: { secret: [["k"]] }, both: ignoring("k") },
      { k: "rotated" },
    ],
    [
      "never sends a mask",
      { declared: { m: { k: "pw", u: 1 } }, live: { m: { k: "<redacted>", j: "****", u: 2 } }, both: ignoring("m") },
      { m: { k: "pw", u: 2 } },
    ],
    [
      "never sends null for a write-only member",
      { declared: { m: { k: "pw" } }, live: { m: null }, rules: { writeOnly: [["m", "k"]] }, both: ignoring("m") },
      { m: { k: "pw" } },
    ],
    [
      "does not put a seed over an unreadable secret",
      { declared: { k: "seed" }, live: {}, seen: { unreadable: [["k"]] }, both: ignoring("k") },
      {},
    ],
    [
      "sends an ignored secret whose version was raised",
      {
        declared: { k: "seed" },
        live: { k: "rotated" },
        both: ignoring("k"),
        now: { secretVersions: [{ path: ["k"], version: "2" }] },
      },
      { k: "seed" },
    ],
  ])("%s", (_, given, body) => {
    const decision = decided({ ...given, declared: { ...given.declared, edit: 1 } });
    expect(decision.action).toBe("update");
    expect(decision.body).toEqual({ ...body, edit: 1 });
  });

  it("is the declaration on a replace", () => {
    expect(decided({ ...same, live: { x: 5 }, both: ignoring("x"), options: { forceReplace: true } }).body).toEqual({
      x: 1,
    });
  });
});

const elsewhere = { ...specOf({}), address: { ...specOf({}).address, endpoint: "elsewhere.example" } };

it.each<[string, Partial<ResourceType>, Partial<Spec>, { allowDataLoss?: true; successor?: Spec }, string]>([
  ["a plain resource", {}, {}, {}, "delete"],
  ["F09 a protected one, even on destroy", {}, { preventDestroy: true }, { allowDataLoss: true }, "conflict"],
  ["F09 a protected one that is released", {}, { preventDestroy: true, onDelete: "release" }, {}, "release"],
  ["F22 one with no delete call", { canDelete: false }, {}, {}, "release"],
  ["F09 a vault object", { softDeletes: true }, {}, { allowDataLoss: true }, "delete"],
  ["a vault object under on_delete: purge", { softDeletes: true }, { onDelete: "purge" }, {}, "delete purge loss"],
  ["an index", { holdsData: "its documents" }, {}, {}, "conflict loss"],
  ["an index, with consent", { holdsData: "its documents" }, {}, { allowDataLoss: true }, "delete loss"],
  ["an index under on_delete: purge", { holdsData: "its documents" }, { onDelete: "purge" }, {}, "delete loss"],
  ["one that moved", {}, {}, { successor: elsewhere }, "conflict loss"],
])("removing %s", (_, traits, spec, options, outcome) => {
  const applied = { spec: specOf({}, spec), output: { value: {} } };
  const { action, purge, dataLoss } = decideRemoval({
    type: typeWith({}, traits),
    applied,
    allowDataLoss: false,
    ...options,
  });
  expect([action, purge && "purge", dataLoss && "loss"].filter(Boolean).join(" ")).toBe(outcome);
});

describe("recognising our own write", () => {
  const type = typeWith({ secret: [["pw"]], writeOnly: [["key"]], closed: [["tags"]] });
  it.each<[string, JsonObject, JsonObject | undefined, JsonObject, boolean]>([
    ["F17 with defaults added", { v: "a", key: "k" }, undefined, { v: "a", id: 1 }, true],
    [
      "respelled",
      { v: "West", at: "2030-01-01T00:00:00Z", n: 5 },
      undefined,
      { v: "west", at: "2030-01-01T00:00:00.000+00:00", n: "5" },
      true,
    ],
    [
      "with members dropped, masked or added",
      { v: "a", x: 1, pw: "p", tags: {} },
      undefined,
      { v: "a", pw: "****", tags: { s: "1" } },
      true,
    ],
    ["another value", { v: "a" }, undefined, { v: "b" }, false],
    ["a blank value", { v: "a", x: 1 }, undefined, { v: "", x: 1 }, false],
    ["none of our values", { v: "a" }, undefined, { v: null }, false],
    ["a secret in another case", { pw: "Secret" }, undefined, { pw: "secret" }, false],
    ["more JSON in a string", { v: '{"a":1}' }, undefined, { v: '{"a":1,"b":2}' }, false],
    ["a missing list item", { l: [{ name: "a" }, { name: "b" }] }, undefined, { l: [{ name: "a" }] }, false],
    ["F19 a third value", { v: "20" }, { v: "10" }, { v: "15" }, false],
    ["a change of case that did not land", { v: "Blue" }, { v: "blue" }, { v: "blue" }, false],
    ["a tag removal that did not land", { tags: {} }, { tags: { t: "1" } }, { tags: { t: "1" }, x: 1 }, false],
    ["an added member that did not land", { v: "a", x: 1 }, { v: "a" }, { v: "a" }, false],
  ])("%s", (_, body, was, now, ours) => {
    const before: Observation = was ? present(was) : { state: "absent" };
    expect(matchesIntent({ type, spec: specOf(body), body, before, live: present(now) })).toBe(ours);
  });

  it("goes by the version when only a write-only member changed", () => {
    const written = { type, spec: specOf({ key: "k" }), body: { key: "k" }, before: present({}, { version: "1" }) };
    expect(["1", "2"].map((version) => matchesIntent({ ...written, live: present({}, { version }) }))).toEqual([
      false,
      true,
    ]);
  });

  it("sees a change of tags that leaves the version as it was", () => {
    const body = { tags: { t: "2" } };
    const [before, live] = [present({ tags: { t: "1" } }, { version: "1" }), present(body, { version: "1" })];
    expect(matchesIntent({ type, spec: specOf(body), body, before, live })).toBe(true);
  });

  it("allows for what the service did to the same field last time", () => {
    const {
      spec,
      applied,
      live: before,
    } = situationOf({ declared: { t: "P1D", v: 2 }, previous: { t: "P1D", v: 1 }, baseline: { t: "PT24H", v: 1 } });
    expect(matchesIntent({ type, spec, applied, body: spec.body, before, live: present({ t: "PT24H", v: 2 }) })).toBe(
      true,
    );
  });

  it("notes what was dropped or altered, without values", () => {
    const body = { typo: 1, pw: "hunter2 ", key: "k", same: 1, none: null };
    expect(alterations({ type, spec: specOf(body), body, live: present({ pw: "hunter2", same: 1, none: 4 }) })).toEqual(
      ["The service dropped typo.", "The service altered pw."],
    );
  });
});

it("an unblocking update merges, removes on null and empties on an empty map or list", () => {
  const body = { name: "a", aliases: { x: "1" }, ports: [1], deep: { keep: 1, map: { y: 1 }, drop: 1 } };
  expect(applyUnblockingUpdate(body, { aliases: {}, ports: [], deep: { map: {}, drop: null } })).toEqual({
    name: "a",
    aliases: {},
    ports: [],
    deep: { keep: 1, map: {} },
  });
  expect(body.aliases).toEqual({ x: "1" });
});
