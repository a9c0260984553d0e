import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A map that can also be walked in key order. It sorts once, when first walked, and then keeps the order. */
export class Table<Row> extends Map<string, Row> {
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

type Saved = [table: string, rows: [string, unknown][]][];

/** Everything that one host holds, as named tables of JSON rows. */
export class Contents {
  private readonly tables = new Map<string, Table<unknown>>();
  /** Set by every request that is not a read, and by a service that changes something during a read. */
  changed = false;

  constructor(saved: Saved = []) {
    for (const [name, rows] of saved) this.tables.set(name, new Table(rows));
  }

  get empty(): boolean {
    return this.tables.size === 0;
  }

  table<Row>(name: string): Table<Row> {
    if (!this.tables.has(name)) this.tables.set(name, new Table());
    return this.tables.get(name) as Table<Row>;
  }

  /** A number that rises by `step` with each call. */
  counter(name: string, step = 1): number {
    const counters = this.table<number>("counters");
    const value = (counters.get(name) ?? 0) + step;
    counters.set(name, value);
    return value;
  }

  toJSON(): Saved {
    return [...this.tables].map(([name, table]) => [name, [...table]]);
  }
}

const SAVE_DELAY_MS = 500;

/** The contents of every host, kept in one file each when there is a directory. */
export class Estate {
  private readonly hosts = new Map<string, Contents>();
  private readonly directory: string | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(directory: string | undefined) {
    this.directory = directory;
    if (directory !== undefined) mkdirSync(directory, { recursive: true, mode: 0o700 });
  }

  of(host: string): Contents {
    let contents = this.hosts.get(host);
    if (!contents) {
      const file = this.fileOf(host);
      contents = new Contents(file && existsSync(file) ? load(file) : []);
      this.hosts.set(host, contents);
    }
    return contents;
  }

  saveSoon(): void {
    if (this.directory === undefined) return;
    this.timer ??= setTimeout(() => {
      try {
        this.save();
      } catch {
        // The contents stay marked as changed, so closing tries again and has a caller to tell.
      }
    }, SAVE_DELAY_MS);
  }

  save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const [host, contents] of this.hosts) {
      const file = this.fileOf(host);
      if (!file || !contents.changed) continue;
      writeFileSync(`${file}.part`, JSON.stringify(contents), { mode: 0o600 });
      renameSync(`${file}.part`, file);
      contents.changed = false;
    }
  }

  private fileOf(host: string): string | undefined {
    return this.directory === undefined ? undefined : join(this.directory, `${encodeURIComponent(host)}.json`);
  }
}

function load(file: string): Saved {
  try {
    return JSON.parse(readFileSync(file, "utf8")) as Saved;
  } catch (cause) {
    throw new Error(`The simulator cannot read ${file}. Delete the file to start that service afresh.`, { cause });
  }
}
