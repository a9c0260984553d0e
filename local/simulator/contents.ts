import type { RowChange } from "../journalled-file.ts";

/** A map that can also be walked in key order. It sorts once, when first walked, and then keeps the order. */
export class SortedTable<Row> extends Map<string, Row> {
  private order: string[] | undefined;

  override set(key: string, row: Row): this {
    if (this.order && !this.has(key)) this.order.splice(position(this.order, key), 0, key);
    return super.set(key, row);
  }

  override delete(key: string): boolean {
    if (this.order && this.has(key)) this.order.splice(position(this.order, key), 1);
    return super.delete(key);
  }

  /** The rows whose key starts with `prefix` and comes after `after`. */
  *scan(prefix = "", after = ""): Generator<[string, Row]> {
    const order = (this.order ??= [...this.keys()].sort());
    for (let i = position(order, after > prefix ? after : prefix); ; i++) {
      const key = order[i];
      if (!key?.startsWith(prefix)) return;
      if (key !== after) yield [key, this.get(key) as Row];
    }
  }

  hasUnder(prefix: string): boolean {
    return !this.scan(prefix).next().done;
  }

  deleteUnder(prefix: string): void {
    for (const [key] of [...this.scan(prefix)]) this.delete(key);
  }
}

function position(order: string[], key: string): number {
  let [low, high] = [0, order.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((order[middle] ?? "") < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Services change rows in place, so every row that is handed out is remembered as it was, to be compared later. */
class WatchedTable<Row> extends SortedTable<Row> {
  private readonly before = new Map<string, string | undefined>();

  constructor(rows: [string, Row][] = []) {
    super();
    for (const [key, row] of rows) super.set(key, row);
  }

  override get(key: string): Row | undefined {
    this.watch(key);
    return super.get(key);
  }

  override set(key: string, row: Row): this {
    this.watch(key);
    return super.set(key, row);
  }

  override delete(key: string): boolean {
    this.watch(key);
    return super.delete(key);
  }

  override clear(): void {
    for (const key of this.keys()) this.delete(key);
  }

  override values(): MapIterator<Row> {
    for (const key of this.keys()) this.watch(key);
    return super.values();
  }

  override entries(): MapIterator<[string, Row]> {
    for (const key of this.keys()) this.watch(key);
    return super.entries();
  }

  override forEach(visit: (row: Row, key: string, table: this) => void): void {
    for (const [key, row] of this) visit(row, key, this);
  }

  override [Symbol.iterator](): MapIterator<[string, Row]> {
    return this.entries();
  }

  /** The rows that have changed since the last call. A removed one is undefined. */
  takeChanges(): [string, Row | undefined][] {
    const changed = [...this.before].filter(([key, text]) => text !== JSON.stringify(super.get(key)));
    this.before.clear();
    return changed.map(([key]) => [key, super.get(key)]);
  }

  private watch(key: string): void {
    if (!this.before.has(key)) this.before.set(key, JSON.stringify(super.get(key)));
  }
}

export type SavedTables = [table: string, rows: [string, unknown][]][];

/** Everything that one host holds, as named tables of JSON rows. */
export class Contents {
  protected readonly tables = new Map<string, SortedTable<unknown>>();
  /** Set by every request that is not a read, and by a service that changes something during a read. */
  changed = false;

  get empty(): boolean {
    return this.tables.size === 0;
  }

  table<Row>(name: string): SortedTable<Row> {
    if (!this.tables.has(name)) this.tables.set(name, this.newTable());
    return this.tables.get(name) as SortedTable<Row>;
  }

  /** A number that rises by `step` with each call. */
  counter(name: string, step = 1): number {
    const counters = this.table<number>("counters");
    const value = (counters.get(name) ?? 0) + step;
    counters.set(name, value);
    return value;
  }

  protected newTable(): SortedTable<unknown> {
    return new SortedTable();
  }
}

/** Contents that are kept on disk, and so must know which rows have changed. */
export class WatchedContents extends Contents {
  declare protected readonly tables: Map<string, WatchedTable<unknown>>;

  load(saved: SavedTables, changes: RowChange<string>[]): void {
    for (const [name, rows] of saved) this.tables.set(name, new WatchedTable(rows));
    for (const [name, key, row] of changes) {
      if (row === undefined) this.table(name).delete(key);
      else this.table(name).set(key, row);
    }
    this.takeChanges();
  }

  takeChanges(): RowChange<string>[] {
    this.changed = false;
    return [...this.tables].flatMap(([name, table]) =>
      table.takeChanges().map(([key, row]): RowChange<string> => (row === undefined ? [name, key] : [name, key, row])),
    );
  }

  toJSON(): SavedTables {
    return [...this.tables].map(([name, table]) => [name, [...table]]);
  }

  protected override newTable(): SortedTable<unknown> {
    return new WatchedTable();
  }
}
