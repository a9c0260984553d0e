// A stack's export: its state for people to read, and sealed for restoring.
import { digest, randomId } from "../../core/ids.ts";
import type { Json } from "../../core/json.ts";
import { InputError } from "../../core/problems.ts";
import { SettingsError } from "../../core/settings.ts";
import { DAY, iso } from "../../core/time.ts";
import type { StackExport } from "../../model/status.ts";
import { checkFormat, FORMAT } from "../../storage/format.ts";
import type { RowKey } from "../../storage/table.ts";
import type { Engine } from "../engine.ts";
import type { Inventory } from "../stack/inventory.ts";
import { stackScrubber } from "../stack/secrets.ts";
import { FILE, GROUPS, LOOKUPS, ONLY, STAMPS, type Backup } from "../stack/state.ts";
import { changingIn, showResource } from "../stack/views.ts";
import { stackFileOf } from "./stack-file.ts";

const placeOf = (stack: string): string => `backup of ${stack}`;

export function exportStack({ catalogue, sealer }: Engine, book: Inventory): StackExport {
  const { name: stack, state } = book;
  const entries = book.entries();
  const backup: Backup = {
    format: FORMAT,
    stack,
    file: state.get(FILE, ONLY),
    groups: [...state.all(GROUPS)],
    entries,
    lookups: [...state.all(LOOKUPS).values()],
    stamps: [...state.all(STAMPS)],
  };
  const changing = changingIn(book);
  const secrets = stackScrubber(book, catalogue);
  return {
    format: FORMAT,
    stack,
    exported_at: iso(Date.now()),
    declarations: stackFileOf(book, catalogue) satisfies Json,
    state: entries.map((entry) => showResource(book, catalogue, entry, changing, new Set(), secrets)),
    sealed: sealer.seal(JSON.stringify(backup), placeOf(stack)).toString("base64"),
  };
}

const partKey = (stack: string, id: string): RowKey => ({
  partitionKey: "backup-parts",
  rowKey: digest(`${stack} ${id}`),
});

/** Messages can grow a stack beyond what the host lets into one request, so a backup may come in pieces. */
export async function keepBackupPart({ records }: Engine, stack: string, sealed: string): Promise<string> {
  const id = randomId();
  await records.put(partKey(stack, id), sealed, Date.now() + DAY);
  return id;
}

export async function joinBackupParts({ records }: Engine, stack: string, ids: string[]): Promise<string> {
  let sealed = "";
  for (const [index, id] of ids.entries()) {
    const part = await records.get<string>(partKey(stack, id));
    if (part === undefined) throw new InputError([{ path: ["parts", index], message: "there is no such part" }]);
    sealed += part;
  }
  return sealed;
}

export function openBackup({ sealer }: Engine, stack: string, sealed: string): Backup {
  let backup: Backup;
  try {
    backup = JSON.parse(sealer.open(Buffer.from(sealed, "base64"), placeOf(stack))) as Backup;
  } catch (error) {
    const message = error instanceof SettingsError ? error.message : `it is damaged, or is not a backup of ${stack}`;
    throw new InputError([{ path: ["sealed"], message }]);
  }
  checkFormat(backup.format, "The backup");
  return backup;
}
