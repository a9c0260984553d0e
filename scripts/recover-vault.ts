// Run by azd before provisioning. After `azd down` its environment has none of the template's outputs.
import { recoverDeletedVault } from "./deleted-vault.ts";
import { deployerCredential, ResourceManager } from "./resource-manager.ts";

const { AZURE_ENV_NAME: name, AZURE_SUBSCRIPTION_ID: subscriptionId, AZURE_LOCATION: location } = process.env;
const { AZURE_TENANT_ID: tenantId, RESOURCE_MANAGER_URL: url = "https://management.azure.com/" } = process.env;

// An environment that has never been provisioned may have no subscription or location yet.
if (name && subscriptionId && location) {
  const manager = new ResourceManager(url, deployerCredential(tenantId));
  const recovered = await recoverDeletedVault(manager, { name, subscriptionId, location });
  if (recovered !== undefined) console.log(`Recovered the vault ${recovered}, with its keys.`);
}
