// A database file, and beside it a journal of the rows that have changed since the file was written. The journal's
// first line is the file's digest, so one that has been folded into the file is never replayed. Each further line is
// one commit.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { replaceFile } from "./disk.ts";

const NEWLINE = 0x0a;
/** Below this size a journal is not worth folding in. */
const SMALL_JOURNAL_BYTES = 4_000_000;

/** With no row, the key was removed. */
export type RowChange<Key> = [table: string, key: Key, row?: unknown];

export class JournalledFile<Key> {
  readonly #path: string;
  readonly #journalPath: string;
  readonly #serialize: () => string;
  #saved: { digest: string; bytes: number } | undefined;
  /** Zero while there is no journal for the present file. */
  #journalBytes = 0;

  /** `serialize` gives the whole database as it stands. */
  constructor(path: string, serialize: () => string) {
    this.#path = path;
    this.#journalPath = `${path}.journal`;
    this.#serialize = serialize;
  }

  /** The file's text and what to replay over it. Undefined if nothing was ever saved. */
  read(): { text: string; changes: RowChange<Key>[] } | undefined {
    if (!existsSync(this.#path)) return undefined;
    const text = readFileSync(this.#path, "utf8");
    this.#saved = describe(text);
    return { text, changes: this.#readJournal(this.#saved.digest) };
  }

  /** Returns once the changes are on disk. After a crash, either all of them are there or none. */
  commit(changes: RowChange<Key>[]): void {
    if (changes.length === 0) return;
    // Rewriting only when the journal has outgrown the file keeps the total cost in step with what was changed.
    if (!this.#saved || this.#journalBytes > Math.max(this.#saved.bytes, SMALL_JOURNAL_BYTES)) {
      this.rewrite();
      return;
    }
    const isFirst = this.#journalBytes === 0;
    const text = `${isFirst ? `${this.#saved.digest}\n` : ""}${JSON.stringify(changes)}\n`;
    if (isFirst) replaceFile(this.#journalPath, text);
    else appendFileSync(this.#journalPath, text, { flush: true });
    this.#journalBytes += Buffer.byteLength(text);
  }

  /** Saves the whole database, which makes the journal needless. */
  rewrite(): void {
    const text = this.#serialize();
    replaceFile(this.#path, text);
    this.#saved = describe(text);
    this.#journalBytes = 0;
    rmSync(this.#journalPath, { force: true });
  }

  /** Leaves the database in its one file, if there is room. */
  close(): void {
    try {
      if (this.#journalBytes > 0) this.rewrite();
    } catch {
      // The journal still holds everything, and the next process replays it.
    }
  }

  #readJournal(digest: string): RowChange<Key>[] {
    if (!existsSync(this.#journalPath)) return [];
    const bytes = readFileSync(this.#journalPath);
    let start = bytes.indexOf(NEWLINE) + 1;
    if (bytes.toString("utf8", 0, start) !== `${digest}\n`) return [];

    const commits: RowChange<Key>[][] = [];
    while (start < bytes.length) {
      const end = bytes.indexOf(NEWLINE, start) + 1;
      const commit = end === 0 ? undefined : parseCommit<Key>(bytes.toString("utf8", start, end));
      if (commit === undefined) {
        if (end !== 0 && end < bytes.length) throw new Error(`${this.#journalPath} is damaged at byte ${start}.`);
        // The last commit was cut short, so nobody was told that it had been saved.
        truncateSync(this.#journalPath, start);
        break;
      }
      commits.push(commit);
      start = end;
    }
    this.#journalBytes = start;
    return commits.flat();
  }
}

function describe(text: string): { digest: string; bytes: number } {
  return { digest: createHash("sha256").update(text).digest("hex"), bytes: Buffer.byteLength(text) };
}

function parseCommit<Key>(line: string): RowChange<Key>[] | undefined {
  try {
    return JSON.parse(line) as RowChange<Key>[];
  } catch {
    return undefined;
  }
}
