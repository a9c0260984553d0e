// What a stack remembers of its file beside the resources: values and outputs, groups, and lookups.
import { sameJson, type Json } from "../../core/json.ts";
import { closure, namesOf } from "../../planning/levels.ts";
import { append } from "../../planning/values.ts";
import type { Stack } from "../../stack/model.ts";
import type { Shelf } from "../../storage/state.ts";
import type { Book } from "./book.ts";
import { FILE, GROUPS, LOOKUPS, ONLY } from "./model.ts";
import type { Step } from "./survey.ts";

export interface FileChange {
  name: string;
  make: () => void;
}

/** Nothing where the state already has the value, so that an apply writes only what it changes. */
function changeTo<T>({ state }: Book, shelf: Shelf<T>, key: string, value: NoInfer<T>): FileChange[] {
  if (sameJson(state.get(shelf, key) as Json, value as Json)) return [];
  return [{ name: `${shelf.name} ${key}`, make: () => state.set(shelf, key, value) }];
}

export function changesToFile(book: Book, stack: Stack | undefined): FileChange[] {
  if (stack === undefined) return [];
  const { declarations, context, outputs, vacant } = stack;
  const groups = new Map(
    vacant.filter((name) => book.members(name).length > 0).map((name): [string, string[]] => [name, []]),
  );
  for (const { key, group } of declarations) if (group !== undefined) append(groups, group, key);
  return [
    ...changeTo(book, FILE, ONLY, { context, outputs, vacant }),
    ...[...groups].flatMap(([group, keys]) => changeTo(book, GROUPS, group, keys)),
  ];
}

export function rememberLookup(book: Book, { declaration, spec, output }: Step): void {
  if (spec && output)
    changeTo(book, LOOKUPS, declaration.key, { declaration, address: spec.address, output })[0]?.make();
}

/** The lookups and groups that `stack` does not declare. */
export function undeclaredIn({ state }: Book, stack: Stack | undefined): string[] {
  const known = [...state.all(LOOKUPS).keys(), ...state.all(GROUPS).keys()];
  const declared = new Set(known.length > 0 ? stack?.declarations.flatMap(namesOf) : []);
  return known.filter((name) => !declared.has(name));
}

/** Keeps those that a remaining resource still uses. */
export function forget(book: Book, names: string[]): void {
  if (names.length === 0) return;
  const { state } = book;
  const used = closure(
    book.entries().flatMap(({ declaration }) => declaration.dependsOn ?? []),
    (name) => state.get(LOOKUPS, name)?.declaration.dependsOn ?? book.members(name),
  );
  for (const name of names.filter((other) => !used.has(other))) {
    state.delete(LOOKUPS, name);
    state.delete(GROUPS, name);
  }
}
