import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { beforeAll, expect, it, vi } from "vitest";
import { randomId } from "../../shared/core/ids.ts";
import { DocumentGone, type Documents } from "../../shared/storage/documents.ts";
import {
  appendSegment,
  EMPTY_JOURNAL,
  isBloated,
  isWorthRewriting,
  readJournal,
  type Journal,
} from "../../shared/storage/journal.ts";
import { State } from "../../shared/storage/state.ts";
import { openDocuments } from "./parts.ts";

let documents: Documents;
beforeAll(async () => {
  documents = await openDocuments();
});

/** A value that is undefined is deleted. */
type Edit = [collection: string, key: string, value: unknown];

const rowKeysOf = ({ segments }: Journal) => segments.map(({ rowKey }) => rowKey);
const contentOf = ({ collections }: Journal) =>
  new Map(
    [...collections].flatMap(([name, map]) => [...map].map(([key, value]) => [`${name}/${key}`, value] as const)),
  );

class Actor {
  readonly name = randomId();
  journal = EMPTY_JOURNAL;

  async commit(edits: Edit[], rewrite = false) {
    const state = new State(this.journal.collections);
    for (const [name, key, value] of edits) {
      if (value === undefined) state.delete({ name }, key);
      else state.set({ name }, key, value);
    }
    const appended = await appendSegment(documents, this.name, this.journal, state.cut(), rewrite);
    await documents.table.put(appended.row);
    this.journal = appended.journal;
    return appended;
  }

  read(known = EMPTY_JOURNAL) {
    return readJournal(documents, this.name, rowKeysOf(this.journal), known);
  }
}

it("holds what a plain map would, for a new reader and for one that has fallen behind", async () => {
  const value = fc.constantFrom<unknown>(undefined, undefined, null, false, 0, "", { a: [1] }, "long ".repeat(100));
  const edit = fc.tuple(fc.constantFrom("a", "b", "b c"), fc.constantFrom("", "k", "l", "m", "__proto__"), value);
  const commit = fc.record({
    edits: fc.array(edit, { maxLength: 4 }),
    then: fc.constantFrom("go on", "go on", "go on", "go on", "go on", "catch up", "hand over"),
  });
  const history = fc.array(commit, { minLength: 30, maxLength: 30 });
  const property = fc.asyncProperty(history, fc.nat(60), async (commits, rewriteAt) => {
    const actor = new Actor();
    const model = new Map<string, unknown>();
    let reader = EMPTY_JOURNAL;
    for (const [i, { edits, then }] of commits.entries()) {
      await actor.commit(edits, i === rewriteAt);
      for (const [name, key, value] of edits) {
        if (value === undefined) model.delete(`${name}/${key}`);
        else model.set(`${name}/${key}`, value);
      }
      if (then === "go on") continue;
      reader = await actor.read(reader);
      expect(contentOf(reader)).toEqual(model);
      if (then === "hand over") actor.journal = reader;
    }
    expect(contentOf(await actor.read())).toEqual(model);
  });
  await fc.assert(property, { seed: 1, numRuns: 6 });
});

it("merges small segments, keeps a large first one, and lets no deleted value come back", async () => {
  const actor = new Actor();
  const first = await actor.commit([
    ["a", "large", "x".repeat(50_000)],
    ["a", "doomed", 1],
  ]);
  const behind = await actor.read();
  await actor.commit([["a", "doomed", undefined]]);
  const dropped = [];
  for (let i = 0; i < 14; i++) dropped.push(...(await actor.commit([["a", "count", i]])).dropped);

  expect(dropped.length).toBeGreaterThan(0);
  expect(actor.journal.segments.length).toBeLessThanOrEqual(12);
  expect(rowKeysOf(actor.journal)[0]).toBe(first.row.rowKey);
  const fetches = vi.spyOn(documents.table, "get");
  const caughtUp = await actor.read(behind);
  expect(fetches.mock.calls.map(([, rowKey]) => rowKey)).toEqual(rowKeysOf(actor.journal).slice(1));
  fetches.mockRestore();
  expect([...contentOf(caughtUp).keys()]).toEqual(["a/large", "a/count"]);
  expect([...contentOf(behind).keys()], "the earlier snapshot").toEqual(["a/large", "a/doomed"]);
});

it("spreads a segment over rows where one does not hold it, and names them when it is dropped", async () => {
  const actor = new Actor();
  const noise = randomBytes(800_000).toString("base64");
  await actor.commit([["a", "noise", noise]]);
  const cold = await actor.read();
  expect(contentOf(cold).get("a/noise") === noise).toBe(true);
  expect([isWorthRewriting(cold, documents.keyId), isWorthRewriting(cold, "another key")]).toEqual([false, true]);

  actor.journal = cold;
  await actor.commit([["a", "note", "a later value"]]);
  expect(isWorthRewriting(actor.journal, documents.keyId)).toBe(true);
  const { dropped } = await actor.commit([["a", "noise", undefined]], true);
  const overflow = dropped.flatMap((segment) => segment.overflow);
  expect(overflow).toHaveLength(1);
  await documents.removeAll(overflow);
  await expect(readJournal(documents, actor.name, rowKeysOf(cold), EMPTY_JOURNAL)).rejects.toThrow(DocumentGone);
  await expect(readJournal(documents, actor.name, ["j-missing"], EMPTY_JOURNAL)).rejects.toThrow(DocumentGone);
});

it("is bloated once most of what a new reader would fetch is out of date", async () => {
  const actor = new Actor();
  const keys = ["k", "l", "m"];
  await actor.commit(keys.map((key) => ["a", key, "x".repeat(100_000)]));
  expect(isBloated(actor.journal, actor.journal.collections)).toBe(false);
  await actor.commit(keys.slice(1).map((key) => ["a", key, undefined]));
  expect(isBloated(actor.journal, actor.journal.collections)).toBe(true);
});

it("keeps a collection that the writer knows nothing of, through merges and a rewrite", async () => {
  const actor = new Actor();
  await actor.commit([["of a later release", "k", { kept: true }]]);
  actor.journal = await actor.read();
  for (let i = 0; i < 14; i++) await actor.commit([["a", "count", i]], i === 13);
  expect(actor.journal.segments).toHaveLength(1);
  expect(contentOf(await actor.read()).get("of a later release/k")).toEqual({ kept: true });
});
