// A stack's export: its state for people to read, and sealed for restoring.
import type { StackExport } from "../api/views.ts";
import type { Json } from "../core/json.ts";
import { InputError } from "../core/problems.ts";
import { SettingsError } from "../core/settings.ts";
import { iso } from "../core/time.ts";
import { checkFormat, FORMAT } from "../storage/format.ts";
import type { Engine } from "./engine.ts";
import { stackFileOf } from "./stack-file.ts";
import type { Book } from "./stack/book.ts";
import { FILE, GROUPS, LOOKUPS, ONLY, STAMPS, type Backup } from "./stack/model.ts";
import { changingIn, showResource } from "./stack/views.ts";

const placeOf = (stack: string): string => `backup of ${stack}`;

export function exportStack({ catalogue, sealer }: Engine, book: Book): StackExport {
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
  return {
    format: FORMAT,
    stack,
    exported_at: iso(Date.now()),
    declarations: stackFileOf(book, catalogue) satisfies Json,
    state: entries.map((entry) => showResource(book, catalogue, entry, changing, new Set())),
    sealed: sealer.seal(JSON.stringify(backup), placeOf(stack)).toString("base64"),
  };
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
