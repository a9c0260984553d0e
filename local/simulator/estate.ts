import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { saveFailure } from "../disk.ts";
import { JournalledFile } from "../journalled-file.ts";
import { Contents, WatchedContents, type SavedTables } from "./contents.ts";

/** The contents of every host, kept in one file each when there is a directory. */
export class Estate {
  private readonly hosts = new Map<string, Contents>();
  private readonly files = new Map<WatchedContents, JournalledFile<string>>();
  private readonly directory: string | undefined;
  private readonly loss = new AbortController();
  private saving: Promise<void> | undefined;

  constructor(directory: string | undefined) {
    this.directory = directory;
    if (directory !== undefined) mkdirSync(directory, { recursive: true, mode: 0o700 });
  }

  /** Aborted, with the cause, when a save fails. */
  get lost(): AbortSignal {
    return this.loss.signal;
  }

  of(host: string): Contents {
    let contents = this.hosts.get(host);
    if (!contents) {
      const { directory } = this;
      contents = directory ? this.open(join(directory, `${encodeURIComponent(host)}.json`)) : new Contents();
      this.hosts.set(host, contents);
    }
    return contents;
  }

  /** Resolves once the contents are on disk. Requests that arrive together share one write. */
  async saved(contents: Contents): Promise<void> {
    if (this.directory && contents.changed) await (this.saving ??= nextTurn().then(() => this.save()));
    this.lost.throwIfAborted();
  }

  close(): void {
    this.save();
    if (!this.lost.aborted) for (const file of this.files.values()) file.close();
    this.files.clear();
  }

  private save(): void {
    this.saving = undefined;
    if (this.lost.aborted) return;
    try {
      for (const [contents, file] of this.files) if (contents.changed) file.commit(contents.takeChanges());
    } catch (error) {
      this.loss.abort(saveFailure(String(this.directory), error));
    }
  }

  private open(path: string): Contents {
    const contents = new WatchedContents();
    const file = new JournalledFile<string>(path, () => JSON.stringify(contents));
    try {
      const saved = file.read();
      if (saved) contents.load(JSON.parse(saved.text) as SavedTables, saved.changes);
    } catch (cause) {
      throw new Error(`The simulator cannot read ${path}. Delete the file to start that service afresh.`, { cause });
    }
    this.files.set(contents, file);
    return contents;
  }
}
