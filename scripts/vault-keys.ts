import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { SecretClient } from "@azure/keyvault-secrets";
import names from "../infra/names.json" with { type: "json" };

const ROLE_ATTEMPTS = 40;

/**
 * Gives each of Trimtab's keys that the vault lacks 32 random bytes, and answers their names. A key that exists is
 * not touched, and the vault refuses the name of a deleted one that can still be recovered.
 */
export async function createMissingKeys(vault: SecretClient, retryMs = 15_000): Promise<string[]> {
  const existing = await listOnceAllowed(vault, retryMs);
  const missing = Object.values(names.secrets).filter((name) => !existing.has(name));
  for (const name of missing) await vault.setSecret(name, randomBytes(32).toString("base64"));
  return missing;
}

/** The deployer's role on a new vault takes some minutes to come into effect. */
async function listOnceAllowed(vault: SecretClient, retryMs: number): Promise<Set<string>> {
  for (let attempt = 1; ; attempt++) {
    try {
      const existing = new Set<string>();
      for await (const { name } of vault.listPropertiesOfSecrets()) existing.add(name.toLowerCase());
      return existing;
    } catch (error) {
      if ((error as { statusCode?: number }).statusCode !== 403 || attempt === ROLE_ATTEMPTS) throw error;
      await sleep(retryMs);
    }
  }
}
