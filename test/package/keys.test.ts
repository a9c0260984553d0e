import { SecretClient } from "@azure/keyvault-secrets";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../local/simulator/simulator.ts";
import { createMissingKeys } from "../../scripts/vault-keys.ts";
import { createHttpClient } from "../../shared/services/http/http-client.ts";

const ALL = ["trimtab-state-key", "trimtab-key", "trimtab-plan-key"];

async function openVault() {
  const simulator = await startSimulator();
  const { environment, credential } = simulator;
  const httpClient = createHttpClient({ environment, caFile: environment.TRIMTAB_CA_FILE });
  onTestFinished(async () => {
    await httpClient.close();
    await simulator.close();
  });
  const vault = new SecretClient("https://keys.vault.azure.net", credential, { httpClient });
  const values = () => Promise.all(ALL.map(async (name) => (await vault.getSecret(name)).value!));
  return { simulator, vault, values };
}

test("the first deployment waits for its role and makes three different keys; later ones change none", async () => {
  const { simulator, vault, values } = await openVault();
  await vault.setSecret("unrelated", "kept");
  simulator.fault({ kind: "role", count: 2 });
  expect(await createMissingKeys(vault, 1)).toEqual(ALL);
  const first = await values();
  expect(first.map((value) => Buffer.from(value, "base64").length)).toEqual([32, 32, 32]);
  expect(new Set(first).size).toBe(3);

  expect(await createMissingKeys(vault, 1)).toEqual([]);
  expect(await values()).toEqual(first);
});

test("a state key that was deleted by mistake is not replaced", async () => {
  const { simulator, vault } = await openVault();
  await createMissingKeys(vault);
  await simulator.request("DELETE", "https://keys.vault.azure.net/secrets/trimtab-state-key?api-version=7.4");
  await expect(createMissingKeys(vault)).rejects.toMatchObject({ statusCode: 409 });
});
