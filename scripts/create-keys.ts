// Run by azd after provisioning and before the code is deployed, with the template's outputs in the environment.
import { SecretClient } from "@azure/keyvault-secrets";
import { waitForKeyReferences } from "./key-references.ts";
import { deployerCredential, ResourceManager } from "./resource-manager.ts";
import { createMissingKeys } from "./vault-keys.ts";

function output(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. It is an output of infra/main.bicep.`);
  return value;
}

const credential = deployerCredential(output("AZURE_TENANT_ID"));

console.log("Checking Trimtab's keys. Access to a new vault can take a few minutes.");
const created = await createMissingKeys(new SecretClient(output("AZURE_KEY_VAULT_ENDPOINT"), credential));
console.log(created.length > 0 ? `Created ${created.join(", ")}.` : "All keys exist and were left as they are.");

console.log("Waiting for the app to read its keys.");
const manager = new ResourceManager(output("RESOURCE_MANAGER_URL"), credential);
const untried = await waitForKeyReferences(manager, output("FUNCTION_APP_ID"));
if (untried.length > 0)
  console.warn(`Azure has not yet tried to read ${untried.join(", ")}. Run trimtab doctor later.`);
