import { DAY } from "../core/time.ts";
import type { Documents } from "./documents.ts";

const ACTORS = "actors";
const KEY_PROOF = { partitionKey: "deployment", rowKey: "key" };
const HOUSEKEEPING = { partitionKey: "deployment", rowKey: "housekeeping" };

/** What there is in this deployment, so that nothing needs a scan of the state table. */
export class Directory {
  readonly #documents: Documents;

  constructor(documents: Documents) {
    this.#documents = documents;
  }

  /** Throws unless our keys open what is stored, so that a host with the wrong key never gets to write. */
  async proveKey(): Promise<void> {
    const { table } = this.#documents;
    const proof = await this.#documents.pack(KEY_PROOF, "trimtab");
    if (await table.create(proof)) return;
    const stored = await table.get(KEY_PROOF.partitionKey, KEY_PROOF.rowKey);
    if (stored !== undefined) await this.#documents.unpack(stored);
    if (stored?.keyId !== this.#documents.keyId) await table.put(proof);
  }

  async register(actor: string): Promise<void> {
    await this.#documents.table.put({ partitionKey: ACTORS, rowKey: actor });
  }

  async actors(prefix = ""): Promise<string[]> {
    const rows = await this.#documents.table.range(ACTORS, [prefix, `${prefix}~`], { select: [] });
    return rows.map((row) => row.rowKey);
  }

  /** Daily, and straight after a change of key. */
  async housekeepingIsDue(now: number): Promise<boolean> {
    const last = await this.#documents.table.get(HOUSEKEEPING.partitionKey, HOUSEKEEPING.rowKey);
    return last?.forKey !== this.#documents.keyId || Number(last.at) < now - DAY;
  }

  async noteHousekeeping(now: number): Promise<void> {
    await this.#documents.table.put({ ...HOUSEKEEPING, forKey: this.#documents.keyId, at: String(now) });
  }
}
