// A request touches one key. Its place among that key's requests decides whether it runs at all.
import { closure } from "../../../core/collections.ts";
import { selectionOf } from "../../../core/glob.ts";
import { compileRequest, protectionOfRequest } from "../../../language/compile/request.ts";
import type { Change } from "../../../model/plan.ts";
import type { Declaration } from "../../../model/stack.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import { changeAt } from "../planner/rules.ts";
import { pendingView, type RunContext } from "../run-context.ts";
import { FILE, GROUPS, LOOKUPS, ONLY, STAMPS, type Backup, type Drift, type Instruction } from "../state.ts";
import { isOvertaken } from "./precedence.ts";

/** What stands behind a lookup must outlive whatever reads it. */
function throughLookups({ state }: Inventory, declaration: Declaration): Declaration {
  if (declaration.dependsOn === undefined) return declaration;
  const needs = closure(declaration.dependsOn, (name) => state.get(LOOKUPS, name)?.declaration.dependsOn ?? []);
  return { ...declaration, dependsOn: [...needs] };
}

export function startRequest(desk: RunContext, { request, stamp }: Extract<Instruction, { kind: "request" }>): void {
  const { book, catalogue } = desk;
  const { key, action, allowDataLoss } = request;
  const context = book.state.get(FILE, ONLY)?.context;
  const declaration = action === "delete" ? { key } : throughLookups(book, compileRequest(request, context, catalogue));
  const { insertedAt } = stamp;
  const identity = declaration.spec?.address.identity;
  if (isOvertaken(book, { key, identity, generation: desk.run.generation, insertedAt })) {
    desk.end("superseded");
    return;
  }
  const written = action === "delete" ? protectionOfRequest(request, context, catalogue) : undefined;
  const address = declaration.spec?.address ?? book.get(key)?.address;
  const change: Change = {
    key,
    id: address?.id ?? null,
    type: address?.type ?? "",
    label: address?.label,
    action: action === "delete" ? "delete" : book.under(key) ? "update" : "create",
    reason: "Requested by message",
    diff: [],
  };
  const goal = action === "delete" ? "remove" : "converge";
  desk.put(key, { goal, view: pendingView(change), declaration, identity, written, insertedAt });
  book.state.set(STAMPS, key, { ...stamp, generation: desk.run.generation, run: desk.id });
  if (action === "apply" && !book.meta.exists) book.note({ exists: true });
  const consented = selectionOf(allowDataLoss, (other) => other === key || book.allUnder(other).length > 0);
  desk.markStarted({ consented });
}

const NOT_READ_YET: Drift = { status: "unknown", reason: "Restored from a backup, and not read since", diff: [] };

/** Adds what the stack lacks from a backup. Nothing that it has is overwritten, and no service is called. */
export function startRestore(desk: RunContext, backup: Backup): void {
  const { book } = desk;
  const { state } = book;
  const { generation } = desk.run;
  if (backup.file && !state.get(FILE, ONLY)) state.set(FILE, ONLY, backup.file);
  for (const [group, keys] of backup.groups) if (!state.get(GROUPS, group)) state.set(GROUPS, group, keys);
  for (const lookup of backup.lookups) {
    if (!state.get(LOOKUPS, lookup.declaration.key)) state.set(LOOKUPS, lookup.declaration.key, lookup);
  }
  for (const [key, stamp] of backup.stamps)
    if (!state.get(STAMPS, key)) state.set(STAMPS, key, { ...stamp, generation });
  const lacking = backup.entries.filter(
    (entry) => entry.applied && !book.at(addressOf(entry).identity)?.applied && !book.under(entry.declaration.key),
  );
  for (const entry of lacking) {
    const address = addressOf(entry);
    const { key } = entry.declaration;
    const view = pendingView(changeAt(key, address, { action: "record", reason: "Restored from a backup", diff: [] }));
    const { identity } = address;
    const restored = { ...entry, generation, restored: true, drift: NOT_READ_YET, repairs: undefined };
    desk.put(identity, { goal: "claim", view, declaration: { key }, identity, entry: restored });
  }
  book.note({ exists: true });
  desk.markStarted({ unchanged: backup.entries.length - lacking.length });
}
