// Secrets that someone has rotated by hand. Where changes are ignored, no difference tells of them.
import { sameJson } from "../../../core/json.ts";
import type { Catalogue, Observation } from "../../../model/driver.ts";
import { forMasking } from "../../../planning/decide/applied.ts";
import { secretsOfResource } from "../../../planning/secrets/mask.ts";
import type { Inventory } from "../inventory.ts";
import { secretsOfEntry } from "../secrets.ts";
import type { Entry } from "../state.ts";
import type { KeyedRead, LiveReads } from "./live-reads.ts";

/** No declaration has this key, so none can make the read fail. */
const STACKS_OWN = "(secret)";

function ownReadOf({ applied }: Entry, catalogue: Catalogue): KeyedRead | undefined {
  const type = applied && catalogue.find(applied.spec.address.type);
  return type && { key: STACKS_OWN, type, spec: applied.spec, remoteId: applied.remoteId, readOnly: true };
}

function seenOf({ declaration }: Entry, read: KeyedRead, reads: LiveReads): Observation | undefined {
  const declared = reads.result({ key: declaration.key, spec: read.spec });
  const result = declared.state === "failed" ? reads.result(read) : declared;
  return result.state === "failed" ? undefined : result;
}

/** The plan key could leave a secret out of its plan in order to read a copy of it, so the rest are read too. */
export async function readOtherSecrets(inventory: Inventory, catalogue: Catalogue, reads: LiveReads): Promise<void> {
  const unread = inventory.entries().flatMap((entry) => {
    const read = secretsOfEntry(entry, catalogue).length > 0 ? ownReadOf(entry, catalogue) : undefined;
    return read && seenOf(entry, read, reads) === undefined ? [read] : [];
  });
  await reads.fetch(unread, new Set());
}

/** The stack's records say which places are secret, so a caller has no say in what counts. */
export function liveSecrets(inventory: Inventory, catalogue: Catalogue, reads: LiveReads): string[] {
  const secrets: string[] = [];
  for (const identity of reads.identities) {
    const entry = inventory.at(identity);
    const read = entry && ownReadOf(entry, catalogue);
    const seen = read && seenOf(entry, read, reads);
    if (!read || !entry.applied || seen?.state !== "present" || sameJson(seen.body, entry.applied.baseline)) continue;
    for (const secret of secretsOfResource(read.type, forMasking(entry.applied), { live: seen.body }))
      secrets.push(secret);
  }
  return secrets;
}
