// Run by azd after provisioning and before the code is deployed, with the template's outputs in the environment.
import { AzureCliCredential, AzureDeveloperCliCredential, ChainedTokenCredential } from "@azure/identity";
import { SecretClient } from "@azure/keyvault-secrets";
import { createMissingKeys } from "./vault-keys.ts";

function output(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. It is an output of infra/main.bicep.`);
  return value;
}

const tenantId = output("AZURE_TENANT_ID");
const credential = new ChainedTokenCredential(
  new AzureDeveloperCliCredential({ tenantId }),
  new AzureCliCredential({ tenantId }),
);

console.log("Checking Trimtab's keys. Access to a new vault can take a few minutes.");
const created = await createMissingKeys(new SecretClient(output("AZURE_KEY_VAULT_ENDPOINT"), credential));
console.log(created.length > 0 ? `Created ${created.join(", ")}.` : "All keys exist and were left as they are.");

// The app looked for the keys before they existed, and would otherwise look again only within a day.
const manager = output("RESOURCE_MANAGER_URL");
const refresh = `${output("FUNCTION_APP_ID")}/config/configreferences/appsettings/refresh?api-version=2022-03-01`;
const { token } = await credential.getToken(new URL(".default", manager).href);
const response = await fetch(new URL(refresh, manager), {
  method: "POST",
  headers: { authorization: `Bearer ${token}` },
  redirect: "error",
});
if (!response.ok) {
  console.warn(
    `The app's Key Vault references were not refreshed (${String(response.status)}). If trimtab doctor fails, ` +
      'choose "Pull reference values" under the app\'s environment variables in the portal.',
  );
}
