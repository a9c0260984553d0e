// Azurite holds its LokiJS databases in memory and rewrites each whole every five seconds. This replaces that with a
// journal which is on disk before any answer leaves.
import type { ServerResponse } from "node:http";
import type { AzuriteServer, LokiCollection, LokiDatabase, LokiRow } from "./azurite-internals.ts";
import { flushFolder } from "./disk.ts";
import { JournalledFile, type RowChange } from "./journalled-file.ts";

export interface DurableAzuriteOptions {
  queue: AzuriteServer;
  table: AzuriteServer;
  messageFolder: string;
  /** Memory is now ahead of the disk, so no request is answered any more. */
  onFailure(error: unknown): void;
}

/** Call before the servers start, and `close` after they have closed. */
export function makeDurable(options: DurableAzuriteOptions): { close(): void } {
  const { queue, table, messageFolder } = options;
  // A message must not reach the disk before the record of where its text is.
  const stores = [queue.extentMetadataStore, queue.metadataStore, table.metadataStore];
  const databases = stores.map(({ db }) => new DurableDatabase(db));
  let failed = false;

  function fail(error: unknown): void {
    if (!failed) options.onFailure(error);
    failed = true;
  }
  function commit(): void {
    try {
      if (!failed) for (const database of databases) database.commit();
    } catch (error) {
      fail(error);
    }
  }
  // A table transaction never waits for I/O, so no other answer can fall in the middle of one.
  function commitBeforeAnswering(response: ServerResponse): void {
    const writeHead = response.writeHead.bind(response);
    response.writeHead = ((...head: Parameters<typeof writeHead>) => {
      commit();
      if (failed) response.destroy();
      return writeHead(...head);
    }) as typeof writeHead;
  }
  for (const { httpServer } of [queue, table])
    httpServer.prependListener("request", (_, response: ServerResponse) => commitBeforeAnswering(response));

  // Azurite flushes the text of messages itself, but not the name of a new file, and a failure is only a 500.
  const appendExtent = queue.extentStore.appendExtent.bind(queue.extentStore);
  queue.extentStore.appendExtent = async (...text) => {
    try {
      const chunk = await appendExtent(...text);
      if (chunk.offset === 0) flushFolder(messageFolder);
      return chunk;
    } catch (error) {
      fail(error);
      throw error;
    }
  };

  return {
    close() {
      commit();
      if (!failed) for (const database of databases) database.close();
    },
  };
}

class DurableDatabase {
  readonly #database: LokiDatabase;
  readonly #file: JournalledFile<number>;
  #changes: RowChange<number>[] = [];
  #watched = new Set<LokiCollection>();

  constructor(database: LokiDatabase) {
    this.#database = database;
    this.#file = new JournalledFile(database.filename, () => database.serialize());
    const saved = this.#file.read();
    if (saved) {
      database.loadJSON(saved.text);
      replay(database, saved.changes);
    }
    this.#watchCollections();
    database.autosaveDisable();
    database.loadDatabase = (_, done) => done();
    database.saveDatabase = (done) => done?.();
  }

  commit(): void {
    const changes = this.#changes.splice(0);
    const { collections } = this.#database;
    if (collections.length === this.#watched.size && collections.every((one) => this.#watched.has(one))) {
      this.#file.commit(changes);
      return;
    }
    // A table was made or dropped, which is too rare to need a place in the journal.
    this.#file.rewrite();
    this.#watchCollections();
  }

  close(): void {
    this.#file.close();
  }

  #watchCollections(): void {
    const { collections } = this.#database;
    for (const collection of collections.filter((one) => !this.#watched.has(one))) {
      const { name } = collection;
      collection.on(["insert", "update"], (row) => this.#changes.push([name, row.$loki, row]));
      collection.on(["delete"], (row) => this.#changes.push([name, row.$loki]));
    }
    this.#watched = new Set(collections);
  }
}

function replay(database: LokiDatabase, changes: RowChange<number>[]): void {
  for (const collection of database.collections) {
    const own = changes.filter(([name]) => name === collection.name);
    if (own.length === 0) continue;
    // Loki numbers new rows upwards and needs them in that order, which a map keeps.
    const rows = new Map(collection.data.map((row) => [row.$loki, row]));
    for (const [, id, row] of own) {
      if (row === undefined) rows.delete(id);
      else rows.set(id, row as LokiRow);
      collection.maxId = Math.max(collection.maxId, id);
    }
    collection.data = [...rows.values()];
    collection.idIndex = null;
    collection.ensureAllIndexes(true);
  }
}
