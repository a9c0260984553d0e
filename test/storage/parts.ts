import { randomBytes } from "node:crypto";
import { TABLES } from "../../shared/core/names.ts";
import { upgradeFormat1 } from "../../shared/migration/upgrade.ts";
import { Documents } from "../../shared/storage/documents.ts";
import { Sealer } from "../../shared/storage/sealing.ts";
import { Table } from "../../shared/storage/table.ts";
import { tableOf } from "../engine/stored.ts";
import { freshStorage } from "../support/storage.ts";

/** On an empty state table in Azurite. */
export async function openDocuments() {
  const table = new Table(tableOf(await freshStorage(), TABLES.state));
  await table.ensure();
  return new Documents(table, new Sealer([randomBytes(32).toString("base64")]), upgradeFormat1);
}
