import { signal } from "@preact/signals";
import { signIn } from "./api/session.ts";
import { type Address, decode, formatFragment, links, parseFragment } from "./model/routes.ts";

const KEY_LINK = "#key=";
const RETURN_ITEM = "trimtab.return";

export const address = signal<Address>(parseFragment(""));

function replaceAddress(fragment: string): void {
  history.replaceState(null, "", fragment);
  address.value = parseFragment(fragment);
}

function readAddress(): void {
  const { hash } = location;
  if (!hash.startsWith(KEY_LINK)) {
    address.value = parseFragment(hash);
    return;
  }
  replaceAddress(links.overview);
  const key = hash.slice(KEY_LINK.length);
  signIn(decode(key) ?? key);
}

export function followAddress(): void {
  const remembered = sessionStorage.getItem(RETURN_ITEM);
  sessionStorage.removeItem(RETURN_ITEM);
  if (remembered && location.hash === "") replaceAddress(remembered);
  readAddress();
  addEventListener("hashchange", readAddress);
}

/** The fragment never reaches a server, so the tab keeps it across the Entra sign-in. */
export function rememberAddress(): void {
  sessionStorage.setItem(RETURN_ITEM, location.hash);
}

export function navigate(fragment: string): void {
  location.hash = fragment;
}

/** A filter of the current view; empty when it is not set. */
export function param(name: string): string {
  return address.value.params.get(name) ?? "";
}

/** Changes a filter without a new history entry. Any other filter starts again at the first page. */
export function setParam(name: string, value: string): void {
  const { path, params: current } = address.peek();
  const params = new URLSearchParams(current);
  params.delete("page");
  if (value === "") params.delete(name);
  else params.set(name, value);
  replaceAddress(formatFragment({ path: path || "/", params }));
}
