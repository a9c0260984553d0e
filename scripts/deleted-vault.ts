// Purge protection keeps a deleted vault's name taken, and a template cannot say "create it, or else recover it".
import { setTimeout as sleep } from "node:timers/promises";
import { isRestError } from "@azure/core-rest-pipeline";
import type { ResourceManager } from "./resource-manager.ts";

const VAULT_VERSION = "api-version=2023-07-01";
const ATTEMPTS = 60;

/** What infra/main.bicep makes its names from. */
export interface AzdEnvironment {
  name: string;
  subscriptionId: string;
  location: string;
}

interface DeletedVault {
  name: string;
  properties: { vaultId: string; location: string };
}

/** Recovers the vault that an earlier deployment of this environment left deleted, if any, and answers its name. */
export async function recoverDeletedVault(
  manager: ResourceManager,
  { name, subscriptionId, location }: AzdEnvironment,
  retryMs = 5000,
): Promise<string | undefined> {
  const subscription = `/subscriptions/${subscriptionId}`;
  const group = `${subscription}/resourceGroups/rg-${name}`;
  const ownIdStart = `${group}/providers/Microsoft.KeyVault/vaults/kv-trimtab-`.toLowerCase();
  const deleted = await manager.list<DeletedVault>(
    `${subscription}/providers/Microsoft.KeyVault/deletedVaults?${VAULT_VERSION}`,
  );
  const vault = deleted.find(
    ({ properties }) =>
      properties.vaultId.toLowerCase().startsWith(ownIdStart) &&
      properties.location.toLowerCase() === location.toLowerCase(),
  );
  if (vault === undefined) return undefined;

  // A vault comes back only into the resource group that it was in.
  await manager.send("PUT", `${group}?api-version=2024-03-01`, { location, tags: { "azd-env-name": name } });
  const { tenantId } = await manager.send<{ tenantId: string }>("GET", `${subscription}?api-version=2022-12-01`);
  const path = `${vault.properties.vaultId}?${VAULT_VERSION}`;
  const properties = { createMode: "recover", tenantId, sku: { family: "A", name: "standard" } };
  await manager.send("PUT", path, { location, properties });
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await isProvisioned(manager, path)) return vault.name;
    await sleep(retryMs);
  }
  throw new Error(`The vault ${vault.name} is still being recovered. Run azd up again in a few minutes.`);
}

async function isProvisioned(manager: ResourceManager, path: string): Promise<boolean> {
  try {
    const { properties } = await manager.send<{ properties: { provisioningState?: string } }>("GET", path);
    return properties.provisioningState === "Succeeded";
  } catch (error) {
    if (isRestError(error) && error.statusCode === 404) return false;
    throw error;
  }
}
