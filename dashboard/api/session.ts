import { signal } from "@preact/signals";
import type { Problem } from "../../shared/api/views.ts";

const KEY_ITEM = "trimtab.key";

export type Session =
  /** Without a key, the Entra cookie is tried. */
  { kind: "open"; key: string | undefined } | { kind: "refused"; keyRejected: boolean; offersEntra: boolean };

// Session storage lasts as long as the tab and is sent nowhere.
export const session = signal<Session>({ kind: "open", key: sessionStorage.getItem(KEY_ITEM) ?? undefined });

export function signIn(key: string): void {
  sessionStorage.setItem(KEY_ITEM, key);
  session.value = { kind: "open", key };
}

export function signOut(): void {
  sessionStorage.removeItem(KEY_ITEM);
  session.value = { kind: "open", key: undefined };
}

export function currentKey(): string | undefined {
  const current = session.peek();
  return current.kind === "open" ? current.key : undefined;
}

/** Ends the session after a 401, unless the call was made under an earlier key. */
export function refuse(key: string | undefined, problem: Problem): void {
  if (session.peek().kind !== "open" || key !== currentKey()) return;
  sessionStorage.removeItem(KEY_ITEM);
  session.value = { kind: "refused", keyRejected: key !== undefined, offersEntra: problem.type.endsWith("sign-in") };
}
