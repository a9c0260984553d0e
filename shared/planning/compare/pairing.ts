// Which item of one list stands for which item of another.
import { append } from "../../core/collections.ts";
import { isObject, valueAt, type Json, type Path } from "../../core/json.ts";
import { Mark, type FieldMarks } from "./field-marks.ts";
import { isEmpty, isNamed, isScalar, nameOf } from "./values.ts";

export type ListKind = "named" | "set" | "sequence";

/** For each item, the index of its counterpart. */
export type Pairs = (number | undefined)[];

export interface ListStyle {
  kind: ListKind;
  place: FieldMarks;
  ignoreCasing: boolean;
}

/** Matching by shape takes one pass over the list for each shape, so their number is bounded to stay linear. */
const MAX_SHAPES = 64;
const UNCOMPARED = Mark.ignored | Mark.readOnly | Mark.writeOnly;

/** Inside a JSON string, order counts unless a rule says otherwise: the service does not interpret those lists. */
export function listKind(place: FieldMarks, declared: Json[], live: Json[], inText: boolean): ListKind {
  if ((!inText || place.is(Mark.unordered)) && isNamed(declared) && isNamed(live)) return "named";
  return place.is(Mark.unordered) ? "set" : "sequence";
}

export function pairItems(items: Json[], others: Json[], { kind, place, ignoreCasing }: ListStyle): Pairs {
  if (kind === "sequence") return items.map((_, i) => (i < others.length ? i : undefined));
  const pairs: Pairs = items.map(() => undefined);
  const free = new Set(others.keys());
  const unpaired = (): number[] => [...items.keys()].filter((i) => pairs[i] === undefined);

  const matchBy = (indexes: number[], keyOf: (item: Json | undefined) => string, fold: boolean): void => {
    if (indexes.length === 0) return;
    const folded = (item: Json | undefined): string => (fold ? keyOf(item).toLowerCase() : keyOf(item));
    const waiting = new Map<string, number[]>();
    for (const j of [...free].reverse()) append(waiting, folded(others[j]), j);
    for (const i of indexes) {
      const j = waiting.get(folded(items[i]))?.pop();
      if (j === undefined) continue;
      pairs[i] = j;
      free.delete(j);
    }
  };

  const identity = kind === "named" ? (item: Json | undefined): string => nameOf(item) ?? "" : canonical;
  matchBy(unpaired(), identity, false);
  if (ignoreCasing) matchBy(unpaired(), identity, true);
  if (kind === "named") return pairs;

  // The service may have added members to an item, so what is left is matched on its declared scalars alone.
  const shapes = new Map<string, number[]>();
  for (const i of unpaired()) {
    const item = items[i];
    if (isObject(item)) append(shapes, JSON.stringify(scalarPaths(item, place.child(i, item))), i);
  }
  const fullestFirst = [...shapes].sort(([a], [b]) => b.length - a.length).slice(0, MAX_SHAPES);
  for (const [shape, indexes] of fullestFirst) {
    const paths = JSON.parse(shape) as Path[];
    matchBy(indexes, (item) => canonical(paths.map((path) => valueAt(item, path) ?? null)), ignoreCasing);
  }
  return pairs;
}

/** The indexes of `others` that no item is paired with. */
export function leftOver(others: Json[], pairs: Pairs): number[] {
  const taken = new Set(pairs);
  return [...others.keys()].filter((j) => !taken.has(j));
}

export function counterpart(others: Json[], index: number | undefined): Json | undefined {
  return index === undefined ? undefined : others[index];
}

function scalarPaths(value: Json | undefined, place: FieldMarks): Path[] {
  if (place.is(UNCOMPARED) || isEmpty(value)) return [];
  if (!isObject(value)) return isScalar(value) ? [[]] : [];
  return Object.keys(value)
    .sort()
    .flatMap((key) => scalarPaths(value[key], place.child(key)).map((path) => [key, ...path]));
}

function canonical(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const members = Object.keys(value).sort();
  return `{${members.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`).join()}}`;
}
