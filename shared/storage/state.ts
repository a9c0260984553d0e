/** Names a map inside an actor's state, and the type of its values. */
export interface Collection<T> {
  readonly name: string;
  readonly values?: T;
}

export function collection<T>(name: string): Collection<T> {
  return { name };
}

export type Collections = ReadonlyMap<string, ReadonlyMap<string, unknown>>;
/** Keys by collection. */
export type Touched = Map<string, Set<string>>;

const EMPTY: ReadonlyMap<string, never> = new Map<string, never>();

export function touch(touched: Touched, name: string, key: string): void {
  touched.set(name, (touched.get(name) ?? new Set<string>()).add(key));
}

/**
 * A working copy of an actor's state. Values are plain JSON and are replaced, never changed in place; a collection is
 * copied on its first change, so readers of an earlier snapshot are not disturbed.
 */
export class State {
  #collections: Collections;
  #copies = new Map<string, Map<string, unknown>>();
  #touched: Touched = new Map();

  constructor(collections: Collections) {
    this.#collections = collections;
  }

  get changed(): boolean {
    return this.#touched.size > 0;
  }

  /** May not show changes that are made while the caller iterates. */
  all<T>({ name }: Collection<T>): ReadonlyMap<string, T> {
    return (this.#copies.get(name) ?? this.#collections.get(name) ?? EMPTY) as ReadonlyMap<string, T>;
  }

  get<T>(from: Collection<T>, key: string): T | undefined {
    return this.all(from).get(key);
  }

  set<T>({ name }: Collection<T>, key: string, value: NoInfer<T>): void {
    this.#copy(name, key).set(key, value);
  }

  delete<T>(from: Collection<T>, key: string): void {
    const { name } = from;
    if (!this.all(from).has(key)) return;
    this.#copy(name, key).delete(key);
    // What came and went between two cuts needs no record.
    if (this.#collections.get(name)?.has(key) !== true) this.#touched.get(name)?.delete(key);
  }

  clear<T>(from: Collection<T>): void {
    for (const key of [...this.all(from).keys()]) this.delete(from, key);
  }

  /** Freezes what has changed so far. */
  cut(): { collections: Collections; touched: Touched } {
    const touched = this.#touched;
    if (touched.size > 0) {
      this.#collections = new Map(
        [...new Map([...this.#collections, ...this.#copies])].filter(([, map]) => map.size > 0),
      );
      this.#copies = new Map();
      this.#touched = new Map();
    }
    return { collections: this.#collections, touched };
  }

  #copy(name: string, key: string): Map<string, unknown> {
    let copy = this.#copies.get(name);
    if (copy === undefined) this.#copies.set(name, (copy = new Map(this.#collections.get(name))));
    touch(this.#touched, name, key);
    return copy;
  }
}
