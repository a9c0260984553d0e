import fc from "fast-check";
import { expect, it } from "vitest";
import { isObject, type Json, type JsonObject, type Path } from "../../shared/core/json.ts";
import { decide, matchesIntent } from "../../shared/planning/decide/decide.ts";
import { mask, scrub, secretOutputPaths, showDifferences } from "../../shared/planning/secrets/mask.ts";
import { decided, situationOf } from "./support.ts";

const runs = { seed: 20_270_102, numRuns: 300 };
const rules = { unordered: [["**", "set"]], closed: [["**", "tags"]] };

const key = fc.constantFrom("a", "b", "c", "tags", "odd key", "constructor");
const word = fc.stringMatching(/^[A-Za-z]{1,6}$/);
const scalar = fc.oneof(word, fc.integer(), fc.boolean());
const { body } = fc.letrec<{ body: JsonObject; value: Json }>((tie) => ({
  body: fc.dictionary(key, tie("value"), { minKeys: 1, maxKeys: 4, noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.constantFrom<Json>(null, "", [], {}),
    tie("body"),
    fc.array(tie("value"), { maxLength: 3 }),
    fc
      .array(tie("body"), { maxLength: 3 })
      .map((items) => items.map((item, i) => ({ ...item, name: `n${String(i)}` }))),
    fc
      .uniqueArray(fc.oneof(word, fc.record({ id: fc.nat() })), {
        maxLength: 3,
        selector: (item) => JSON.stringify(item).toLowerCase(),
      })
      .map((set) => ({ set })),
    fc.dictionary(key, scalar, { maxKeys: 3 }).map((document) => JSON.stringify(document)),
  ),
}));

/** Lower-cases words, reformats JSON, reverses sets and named lists, nulls what is empty and adds a member of its own. */
function normalise(value: Json, stamp: number, step?: string): Json {
  if (typeof value === "string")
    return value.startsWith("{") ? JSON.stringify(JSON.parse(value), null, 1) : value.toLowerCase() || null;
  if (Array.isArray(value)) {
    const items = value.map((item) => normalise(item, stamp));
    return step === "set" || items.every((item) => isObject(item) && "name" in item) ? items.reverse() : items;
  }
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([name, child]): [string, Json] => [name, normalise(child, stamp, name)]);
  return { ...Object.fromEntries(members), stamp: step === "tags" ? 0 : stamp };
}
const stored = (declared: JsonObject, stamp = 1) => normalise(declared, stamp) as JsonObject;

function leaves(value: Json, path: Path = []): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => leaves(item, [...path, i]));
  if (isObject(value)) return Object.entries(value).flatMap(([name, child]) => leaves(child, [...path, name]));
  return [path];
}

function put(value: Json, [step, ...rest]: Path, leaf: Json): Json {
  if (step === undefined) return leaf;
  if (Array.isArray(value)) return value.with(Number(step), put(value[Number(step)] ?? null, rest, leaf));
  return { ...(value as JsonObject), [step]: put((value as JsonObject)[step] ?? null, rest, leaf) };
}

function reverseKeys<T extends Json>(value: T): T {
  if (Array.isArray(value)) return value.map(reverseKeys) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .map(([name, child]) => [name, reverseKeys(child)])
      .reverse(),
  ) as T;
}

/** A body, one of its leaves, and a way to put another value there. */
const pointed = fc
  .tuple(body, fc.nat())
  .filter(([declared]) => leaves(declared).length > 0)
  .map(([declared, n]) => {
    const path = leaves(declared)[n % leaves(declared).length] ?? [];
    return { declared, path, withLeaf: (leaf: Json) => put(declared, path, leaf) as JsonObject };
  });

it("the plan after an apply is empty, whatever the service normalises", () => {
  fc.assert(
    fc.property(body, (declared) => {
      expect(decided({ declared, baseline: stored(declared), live: stored(declared, 2), rules })).toMatchObject({
        action: "none",
        differences: [],
      });
    }),
    runs,
  );
});

it("any change to a managed field is seen, in the service or in the declaration", () => {
  fc.assert(
    fc.property(pointed, ({ declared, withLeaf }) => {
      const [baseline, edited] = [stored(declared), withLeaf("edited 1")];
      expect(decided({ declared, baseline, live: stored(edited), rules }).action).toBe("update");
      expect(decided({ declared: edited, previous: declared, baseline, rules }).action).toBe("update");
      expect(decided({ declared: edited, baseline: stored(edited), live: stored(withLeaf(null)), rules }).action).toBe(
        "update",
      );
    }),
    runs,
  );
});

it("key order never matters", () => {
  fc.assert(
    fc.property(body, body, body, (declared, previous, live) => {
      const outcome = (turn: (value: JsonObject) => JsonObject) => {
        const { action, differences } = decided({
          declared: turn(declared),
          previous,
          baseline: turn(stored(previous)),
          live: turn(live),
          rules,
        });
        return [action, differences.map(({ field }) => field).sort()];
      };
      expect(outcome(reverseKeys)).toEqual(outcome((value) => value));
      expect(decided({ declared: reverseKeys(declared), previous: declared, rules }).action).toBe("none");
    }),
    runs,
  );
});

it("an ignored field is no drift, and an update leaves it as it is", () => {
  fc.assert(
    fc.property(pointed, ({ declared, path, withLeaf }) => {
      fc.pre(!path.includes("name") && !path.includes("set"));
      const given = { declared, live: withLeaf("theirs 1"), both: { ignoreChanges: [path] }, rules };
      expect(decided(given).action).toBe("none");
      expect(decided({ ...given, declared: { ...declared, edit: 1 } }).body).toEqual({ ...given.live, edit: 1 });
    }),
    runs,
  );
});

it("a write is recognised after a lost reply, and someone else's is not", () => {
  fc.assert(
    fc.property(pointed, ({ withLeaf }) => {
      const { type, spec } = situationOf({ declared: withLeaf("ours 1"), rules });
      const ours = (live: JsonObject) =>
        matchesIntent({
          type,
          spec,
          body: spec.body,
          before: { state: "absent" },
          live: { state: "present", body: live },
        });
      expect(ours(stored(spec.body))).toBe(true);
      expect(ours(stored(withLeaf("theirs 1")))).toBe(false);
    }),
    runs,
  );
});

it("no secret survives masking", () => {
  fc.assert(
    fc.property(pointed, body, fc.string({ unit: "grapheme", maxLength: 8 }), ({ path, withLeaf }, other, tail) => {
      const secret = `canary7f3a${tail}`;
      const [holding, marks] = [withLeaf(secret), { secretPaths: [path] }];
      const rotated = stored(withLeaf("canary7f3a rotated"));
      const texts = [
        { declared: holding, previous: other, now: marks },
        { declared: other, previous: holding, baseline: stored(holding), earlier: marks },
        { declared: holding, live: rotated, both: marks },
        { declared: holding, now: marks, options: { applied: undefined, live: { state: "absent" } as const } },
      ].flatMap((given) => {
        const situation = situationOf({ ...given, rules });
        const { type, spec, applied } = situation;
        const specs = applied ? [spec, applied.spec] : [spec];
        const { differences, reason } = decide(situation);
        return [
          reason,
          showDifferences(type, specs, differences),
          scrub(JSON.stringify(JSON.stringify(holding)), type, specs),
        ];
      });
      const { type, spec } = situationOf({ declared: holding, now: marks });
      const answer = { wrapped: [holding], echo: JSON.stringify(holding) };
      expect(JSON.stringify([texts, mask(answer, secretOutputPaths(type, spec, answer))])).not.toContain("canary");
    }),
    runs,
  );
});
