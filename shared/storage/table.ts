import { odata, type TableClient, type TransactionAction } from "@azure/data-tables";
import { messageOf } from "../core/problems.ts";
import { SettingsError } from "../core/settings.ts";
import { checkFormat, FORMAT, FormatError } from "./format.ts";

export interface RowKey {
  partitionKey: string;
  rowKey: string;
}
export type Cells = Record<string, string | number | Uint8Array | undefined>;
export type Row = RowKey & Cells;
export type StoredRow = Row & { etag: string; timestamp: string };

/** Storage failed or refused. Whatever was being done is safe to try again. */
export class StorageError extends Error {
  override readonly name = "StorageError";
  readonly status: number | undefined;

  constructor(cause: unknown) {
    super(`Storage did not answer as expected: ${messageOf(cause)}`, { cause });
    this.status = (cause as { statusCode?: number }).statusCode;
  }
}

/** Storage is away, or the state key or the release is not the right one: the work is fine, and must wait. */
export function isRetryable(error: unknown): error is Error {
  return error instanceof StorageError || error instanceof SettingsError || error instanceof FormatError;
}

export function asStorageError(cause: unknown): never {
  throw new StorageError(cause);
}

function unless<T>(status: number, value: T): (cause: unknown) => T {
  return (cause) => {
    const error = new StorageError(cause);
    if (error.status === status) return value;
    throw error;
  };
}

/** Replaces `row` if it still has `etag`, or creates it if there is none, together with the other changes. */
export interface GuardedWrite {
  row: Row;
  etag: string | undefined;
  add?: Row[];
  remove?: string[];
}

/** One Azure table. Every row is written with the format version, and refused if it has a newer one. */
export class Table {
  readonly #client: TableClient;

  constructor(client: TableClient) {
    this.#client = client;
  }

  async ensure(): Promise<void> {
    await this.#client.createTable().catch(asStorageError);
  }

  async get(partitionKey: string, rowKey: string): Promise<StoredRow | undefined> {
    const row = await this.#client.getEntity<StoredRow>(partitionKey, rowKey).catch(unless(404, undefined));
    return row && this.#checked(row);
  }

  /** Rows with `from <= key < to`, in order. */
  async range(
    partitionKey: string,
    [from, to]: [string, string],
    { limit = Infinity, select }: { limit?: number; select?: string[] } = {},
  ): Promise<StoredRow[]> {
    const rows: StoredRow[] = [];
    const filter = odata`PartitionKey eq ${partitionKey} and RowKey ge ${from} and RowKey lt ${to}`;
    for await (const page of this.pages(filter, select, Math.min(limit, 1000))) {
      rows.push(...page);
      if (rows.length >= limit) return rows.slice(0, limit);
    }
    return rows;
  }

  /** A page can be empty although more follow. */
  async *pages(filter: string, select?: string[], maxPageSize = 1000): AsyncGenerator<StoredRow[]> {
    const queryOptions = { filter, select: select && ["PartitionKey", "RowKey", "Timestamp", "format", ...select] };
    const pages = this.#client.listEntities<StoredRow>({ queryOptions }).byPage({ maxPageSize });
    for (;;) {
      const page = await pages.next().catch(asStorageError);
      if (page.done === true) return;
      yield page.value.map((row) => this.#checked(row));
    }
  }

  /** False if it exists, which may be this very write after a lost reply. */
  async create(row: Row): Promise<boolean> {
    return this.#client.createEntity({ ...row, format: FORMAT }).then(() => true, unless(409, false));
  }

  async put(row: Row): Promise<void> {
    await this.#client.upsertEntity({ ...row, format: FORMAT }, "Replace").catch(asStorageError);
  }

  async remove({ partitionKey, rowKey }: RowKey): Promise<void> {
    await this.#client.deleteEntity(partitionKey, rowKey).catch(unless(404, undefined));
  }

  /** All or nothing. Returns the guarding row's new ETag. */
  async write({ row, etag, add = [], remove = [] }: GuardedWrite): Promise<string | undefined> {
    const guard = { ...row, format: FORMAT };
    if (add.length + remove.length === 0) {
      const sent = etag ? this.#client.updateEntity(guard, "Replace", { etag }) : this.#client.createEntity(guard);
      return (await sent.catch(asStorageError)).etag;
    }
    const actions: TransactionAction[] = [
      etag ? ["update", guard, "Replace", { etag }] : ["create", guard],
      ...add.map((added): TransactionAction => ["create", { ...added, format: FORMAT }]),
      ...remove.map((rowKey): TransactionAction => ["delete", { partitionKey: row.partitionKey, rowKey }]),
    ];
    const answer = await this.#client.submitTransaction(actions).catch(asStorageError);
    return answer.subResponses[0]?.etag?.trim();
  }

  #checked(row: StoredRow): StoredRow {
    checkFormat(row.format, `Row ${row.partitionKey}/${row.rowKey} of table ${this.#client.tableName}`);
    return row;
  }
}
