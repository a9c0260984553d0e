// The parts of Azurite 3.35 and LokiJS 1.5 that Trimtab uses. Neither ships types.
import type { Server } from "node:http";

export interface AzuriteServer {
  start(): Promise<void>;
  close(): Promise<void>;
  getHttpServerAddress(): string;
  httpServer: Server;
  metadataStore: { db: LokiDatabase };
  /** This and `extentStore` are the queue server's, and keep the text of messages. */
  extentMetadataStore: { db: LokiDatabase };
  extentStore: { appendExtent(...text: unknown[]): Promise<{ offset: number }> };
}

export interface LokiDatabase {
  filename: string;
  collections: LokiCollection[];
  serialize(): string;
  loadJSON(text: string): void;
  autosaveDisable(): void;
  loadDatabase(options: object, done: () => void): void;
  saveDatabase(done?: () => void): void;
}

export interface LokiCollection {
  name: string;
  data: LokiRow[];
  maxId: number;
  /** Rebuilt on demand when null. */
  idIndex: number[] | null;
  ensureAllIndexes(force: boolean): void;
  on(events: ("insert" | "update" | "delete")[], listener: (row: LokiRow) => void): void;
}

export interface LokiRow {
  $loki: number;
}
