import { describe, expect, it } from "vitest";
import { decide } from "../../shared/planning/decide/decide.ts";
import { mask, scrub, secretOutputPaths, secretPathsOf, showDifferences } from "../../shared/planning/secrets/mask.ts";
import { situationOf, specOf, typeWith, type Case } from "./support.ts";

const HIDDEN = "(sensitive)";

function shown(given: Case) {
  const situation = situationOf(given);
  const specs = situation.applied ? [situation.spec, situation.applied.spec] : [situation.spec];
  return showDifferences(situation.type, specs, decide(situation).differences);
}

describe("finding secrets", () => {
  it("follows a named item to its place in the live list", () => {
    const spec = specOf(
      {
        l: [
          { name: "a", v: "pw" },
          { name: "b", v: "open" },
        ],
      },
      { secretPaths: [["l", 0, "v"]] },
    );
    expect(
      secretPathsOf(typeWith(), spec, {
        l: [
          { name: "b", v: "open" },
          { name: "a", v: "pw" },
        ],
      }),
    ).toEqual([["l", 1, "v"]]);
  });

  it("takes every item of a list without names", () => {
    const spec = specOf({ l: ["pw", "open"] }, { secretPaths: [["l", 0]] });
    expect(secretPathsOf(typeWith(), spec, { l: ["open", "pw"] })).toEqual([
      ["l", 0],
      ["l", 1],
    ]);
  });

  it("matches at any depth, also inside a string", () => {
    const body = { key: "1", a: [{ b: { key: "2" } }], text: '{"key":"3"}', other: '{"x":1}' };
    expect(secretPathsOf(typeWith({ secret: [["**", "key"]] }), specOf(body), body)).toEqual([
      ["key"],
      ["a", 0, "b", "key"],
      ["text"],
    ]);
  });

  it("finds the type's secret outputs and echoes in an answer of another shape", () => {
    const spec = specOf({ pw: "canary-7f3a", pin: "7" }, { secretPaths: [["pw"], ["pin"]] });
    const answer = {
      id: "v7a",
      token: "t",
      latest: { url: "https://x/?p=canary-7f3a", pin: 7 },
      by: { "canary-7f3a": 1 },
    };
    const paths = secretOutputPaths(typeWith({}, { secretOutputs: [["token"]] }), spec, answer);
    expect(mask(answer, paths)).toEqual({ id: "v7a", token: HIDDEN, latest: { url: HIDDEN, pin: HIDDEN }, by: HIDDEN });
  });

  it("masks a whole value, a string that a path leads into, and nothing that is not there", () => {
    expect(mask({ a: 1 }, [[]])).toBe(HIDDEN);
    expect(mask({ a: '{"k":1}', b: 1 }, [["a", "k"], ["c"]])).toEqual({ a: HIDDEN, b: 1 });
  });
});

describe("showing differences", () => {
  it("F06 shows a secret only as changed", () => {
    expect(shown({ declared: { v: "new" }, previous: { v: "old" }, rules: { secret: [["v"]] } })).toEqual([
      { path: "v", before: HIDDEN, after: HIDDEN, sensitive: true },
    ]);
  });

  it("masks a secret of the last applied declaration inside a removed item", () => {
    const previous = {
      l: [
        { name: "a", v: "pw" },
        { name: "b", v: "open" },
      ],
    };
    const live = {
      l: [
        { name: "b", v: "open" },
        { name: "a", v: "rotated" },
      ],
    };
    expect(shown({ declared: { l: [] }, previous, live, earlier: { secretPaths: [["l", 0, "v"]] } })).toEqual([
      { path: "l.b", before: { name: "b", v: "open" } },
      { path: "l.a", before: { name: "a", v: HIDDEN }, sensitive: true },
    ]);
  });

  it("masks a live item's secret when an item of another name takes its position", () => {
    const [previous, live] = [{ l: [{ name: "a", v: "pw" }] }, { l: [{ name: "a", v: "rotated" }] }];
    expect(
      shown({ declared: { l: [{ v: "open" }] }, previous, live, earlier: { secretPaths: [["l", 0, "v"]] } })[0],
    ).toEqual({ path: "l[0].v", before: HIDDEN, after: "open", sensitive: true });
  });

  it("masks inside a JSON string", () => {
    expect(
      shown({ declared: { v: '{"key":"pw","n":1.10}' }, previous: {}, rules: { secret: [["v", "key"]] } }),
    ).toEqual([{ path: "v", after: '{"key":"(sensitive)","n":1.10}', sensitive: true }]);
  });

  it("marks what is not known", () => {
    expect(
      shown({
        declared: { x: null, l: [1, null] },
        previous: { x: 1, l: [] },
        now: { unknownPaths: [["x"], ["l", 1]] },
      }),
    ).toEqual([
      { path: "x", before: 1, unknown: true },
      { path: "l", before: [], after: [1, "(known after apply)"], unknown: true },
    ]);
  });

  it("cuts a very long value", () => {
    expect(shown({ declared: { x: "x".repeat(5000) }, previous: {} })[0]?.after).toBe(
      `${"x".repeat(2000)}… (3000 more characters)`,
    );
  });
});

describe("scrubbing", () => {
  const secret = 'p@ss "wörd"+/\\7f3a&more';
  const type = typeWith({ secret: [["v"]] });
  const clean = (text: string, value = secret) => scrub(text, type, [specOf({ v: value })]);

  it.each([
    ["as it is", secret],
    ["in JSON", JSON.stringify(secret).slice(1, -1)],
    ["in JSON from .NET", String.raw`p@ss \u0022w\u00F6rd\u0022\u002B/\\7f3a\u0026more`],
    ["in a URL", encodeURIComponent(secret)],
    ["in a form", new URLSearchParams({ v: secret }).toString().slice(2)],
    ["in base64", Buffer.from(secret).toString("base64")],
    ["cut short", secret.slice(0, 9)],
    ["without its start", secret.slice(5)],
  ])("removes a secret %s", (_, echo) => {
    expect(clean(`Bad value <${echo}>.`)).toBe("Bad value <(sensitive)>.");
  });

  it("removes a few characters before an ellipsis", () => {
    expect(clean("got canar...", "canary-7f3a")).toBe("got (sensitive)...");
  });

  it("removes a very short secret only where it stands alone", () => {
    expect(clean("400: '4' is too short", "4")).toBe("400: '(sensitive)' is too short");
  });

  it("removes header secrets, live secrets and members of a JSON secret", () => {
    const spec = specOf({ v: '{"pw":"tiger"}' }, { secretTexts: ["header-key"] });
    expect(scrub("header-key, rotated, tiger, fine", type, [spec], { v: "rotated" })).toBe(
      `${HIDDEN}, ${HIDDEN}, ${HIDDEN}, fine`,
    );
  });

  it("copes with a long, repetitive secret and text", () => {
    expect(clean(`${"a".repeat(100_000)}!`, `${"a".repeat(100_000)}b`)).toBe(`${HIDDEN}!`);
  });
});
