import type { Json } from "../../core/json.ts";

const VAULT_OBJECT = /https:\/\/([\w-]+\.vault\.[\w.-]+?)(?::443)?\/(secrets|keys|certificates)\/([a-z\d-]+)/gi;

/** The identities of the vault objects whose addresses stand in a text, as in a Key Vault reference. */
export function vaultObjectsIn(text: Json | undefined): string[] {
  if (typeof text !== "string") return [];
  // JSON may escape a slash.
  const found = text.replaceAll("\\/", "/").matchAll(VAULT_OBJECT);
  return [...found].flatMap(([, host = "", collection = "", name = ""]) => {
    // A certificate is also served as a secret and as a key of the same name.
    const collections = new Set([collection.toLowerCase(), "certificates"]);
    return [...collections].map((one) => `${host}/${one}/${name}`.toLowerCase());
  });
}
