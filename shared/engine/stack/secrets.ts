// All of a stack's secrets, so that each is masked wherever in the stack it turns up.
import { LRUCache } from "lru-cache";
import type { JsonObject } from "../../core/json.ts";
import { MINUTE } from "../../core/time.ts";
import type { Context } from "../../language/compile/compile.ts";
import type { Catalogue } from "../../model/driver.ts";
import type { StackContext } from "../../model/stack.ts";
import { secretsOfApplied } from "../../planning/decide/applied.ts";
import { secretsOfOutput, secretsOfResource, secretsOfValues } from "../../planning/secrets/mask.ts";
import type { Scrubbers } from "../../planning/secrets/scrubbed.ts";
import { NO_SECRETS, Scrubber } from "../../core/secrets/scrubber.ts";
import { SpellingIndex } from "../../core/secrets/spellings.ts";
import { collection } from "../../storage/state.ts";
import type { Instruction } from "./active-run.ts";
import type { Inventory } from "./inventory.ts";
import { ENTRIES, FILE, LOOKUPS, SOLE_KEY, type Entry } from "./state.ts";

/** By run: the secrets that it brings or takes away. Services hold them before an entry does, and after. */
export const RUN_SECRETS = collection<string[]>("run secret");

/** By its text: when a secret that no record has as its own was last met. */
export const REMEMBERED_SECRETS = collection<number>("remembered secret");

// Spelling out a large stack's secrets takes too long to do for each message. An entry is replaced, never changed.
const secretsByEntry = new WeakMap<Entry, string[]>();
const indexes = new LRUCache<string, SpellingIndex>({
  max: 100,
  ttl: 10 * MINUTE,
  ttlAutopurge: true,
  memoMethod: () => new SpellingIndex(),
});

/**
 * Knows the secrets that the stack has when it is first asked, and costs nothing until then. Only text from a service
 * or from the stack's records may be put to it: a caller whose own text was tested would learn when a guess is right.
 */
export function stackScrubber(inventory: Inventory, catalogue: Catalogue, alsoMet = (): string[] => []): Scrubber {
  return new Scrubber(
    "stack",
    () => [...secretsOfStack(inventory, catalogue), ...alsoMet()],
    indexes.memo(inventory.name),
  );
}

/** A message gives only its resource's secrets, which the endpoint knows. A check or repair has no text of a caller's. */
export function scrubbersOfRun(inventory: Inventory, catalogue: Catalogue, kind: Instruction["kind"]): Scrubbers {
  const all = stackScrubber(inventory, catalogue);
  if (kind === "request") return { all, given: NO_SECRETS };
  if (kind !== "apply") return { all, given: all };
  return {
    all,
    given: new Scrubber("stack", () => secretsOfStack(inventory, catalogue, "file"), indexes.memo(inventory.name)),
  };
}

/** `origin` leaves out the resources that came the other way, and the secrets that are only remembered. */
export function* secretsOfStack(
  { state }: Inventory,
  catalogue: Catalogue,
  origin?: Entry["origin"],
): Generator<string> {
  yield* sensitiveValuesIn(state.get(FILE, SOLE_KEY)?.context);
  if (origin === undefined) yield* state.all(REMEMBERED_SECRETS).keys();
  for (const secrets of state.all(RUN_SECRETS).values()) yield* secrets;
  for (const { output } of state.all(LOOKUPS).values()) yield* secretsOfOutput(output);
  for (const entry of state.all(ENTRIES).values()) {
    if (origin === undefined || entry.origin === origin) yield* secretsOfEntry(entry, catalogue);
  }
}

export function valuesIn(context: StackContext | undefined): JsonObject {
  return (context as Partial<Context> | undefined)?.values ?? {};
}

export function sensitiveNamesIn(context: StackContext | undefined): string[] {
  return (context as Partial<Context> | undefined)?.sensitive ?? [];
}

export function sensitiveValuesIn(context: StackContext | undefined): string[] {
  return secretsOfValues(sensitiveNamesIn(context).map((name) => valuesIn(context)[name]));
}

export function secretsOfEntry(entry: Entry, catalogue: Catalogue): string[] {
  const secrets = secretsByEntry.get(entry) ?? findSecretsOf(entry, catalogue);
  secretsByEntry.set(entry, secrets);
  return secrets;
}

function findSecretsOf({ applied, drift }: Entry, catalogue: Catalogue): string[] {
  if (applied === undefined) return [];
  const type = catalogue.find(applied.spec.address.type);
  const rotatedByHand = drift?.live ? secretsOfResource(type, applied.spec, { live: drift.live }) : [];
  return [...secretsOfApplied(type, applied), ...rotatedByHand, ...(applied.formerSecrets ?? [])];
}
