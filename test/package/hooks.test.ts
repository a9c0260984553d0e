// The deployment hooks, against a Resource Manager that answers in this process.
import { readFileSync } from "node:fs";
import { createHttpHeaders, type HttpClient } from "@azure/core-rest-pipeline";
import { expect, test } from "vitest";
import { recoverDeletedVault } from "../../scripts/deleted-vault.ts";
import { waitForKeyReferences } from "../../scripts/key-references.ts";
import { ResourceManager } from "../../scripts/resource-manager.ts";
import { credential } from "../services/support.ts";

const ORIGIN = "https://127.0.0.1";

function managerThat(answer: (call: string, body: any) => { status?: number; body?: object }) {
  const calls: string[] = [];
  const httpClient: HttpClient = {
    sendRequest(request) {
      expect(request.headers.get("authorization")).toMatch(/^Bearer /);
      const call = `${request.method} ${new URL(request.url).pathname}`;
      calls.push(call);
      const { status = 200, body } = answer(call, request.body && JSON.parse(request.body as string));
      return Promise.resolve({ request, status, headers: createHttpHeaders(), bodyAsText: JSON.stringify(body) });
    },
  };
  return { calls, manager: new ResourceManager(ORIGIN, credential, httpClient) };
}

function appWhoseKeyIs(statusAfter: (refreshes: number) => string) {
  let refreshes = 0;
  return managerThat((call) => {
    if (call === "POST /app/config/configreferences/appsettings/refresh") refreshes++;
    const statuses = {
      TRIMTAB_KEY: statusAfter(refreshes),
      TRIMTAB_PLAN_KEY: "Resolved",
      TRIMTAB_STATE_KEY: "Resolved",
      ACME_KEY: "AccessToKeyVaultDenied",
    };
    return { body: { value: Object.entries(statuses).map(([name, status]) => ({ name, properties: { status } })) } };
  });
}

test("the app's keys are refreshed until they resolve, whatever other references do", async () => {
  const { manager, calls } = appWhoseKeyIs((refreshes) => (refreshes < 3 ? "AccessToKeyVaultDenied" : "Resolved"));
  expect(await waitForKeyReferences(manager, "/app", 0)).toEqual([]);
  expect(calls.filter((call) => call.startsWith("POST"))).toHaveLength(3);
});

test("a key that goes on failing stops the deployment, and one that was never tried does not", async () => {
  const wait = (status: string) => waitForKeyReferences(appWhoseKeyIs(() => status).manager, "/app", 0);
  await expect(wait("SecretNotFound")).rejects.toThrow("cannot read TRIMTAB_KEY (SecretNotFound).");
  expect(await wait("Initialized")).toEqual(["TRIMTAB_KEY"]);
});

const prod = { name: "prod", subscriptionId: "s", location: "westeurope" };
const deleted = (group: string, name: string, location = "westeurope") => ({
  name,
  properties: {
    vaultId: `/subscriptions/s/resourceGroups/${group}/providers/Microsoft.KeyVault/vaults/${name}`,
    location,
  },
});
const strangers = [
  deleted("rg-prod-2", "kv-trimtab-b"),
  deleted("rg-prod", "kv-shop"),
  deleted("rg-prod", "kv-trimtab-c", "eastus"),
];

test("the environment's deleted vault is recovered into its resource group, and awaited", async () => {
  const own = deleted("rg-prod", "kv-trimtab-a");
  const { vaultId } = own.properties;
  const reads = [
    { status: 404 },
    ...["RegisteringDns", "Succeeded"].map((provisioningState) => ({ body: { properties: { provisioningState } } })),
  ];
  let sent: unknown;
  const { manager, calls } = managerThat((call, body) => {
    if (call.endsWith("/deletedVaults")) return { body: { value: strangers, nextLink: `${ORIGIN}/page-2` } };
    if (call === "GET /page-2") return { body: { value: [own] } };
    if (call === "GET /subscriptions/s") return { body: { tenantId: "t" } };
    if (call === `PUT ${vaultId}`) sent = body;
    return call === `GET ${vaultId}` ? reads.shift()! : {};
  });
  expect(await recoverDeletedVault(manager, prod, 0)).toBe("kv-trimtab-a");
  expect(calls.filter((call) => call.startsWith("PUT"))).toEqual([
    "PUT /subscriptions/s/resourceGroups/rg-prod",
    `PUT ${vaultId}`,
  ]);
  expect(sent).toMatchObject({ location: "westeurope", properties: { createMode: "recover", tenantId: "t" } });
  expect(reads).toEqual([]);
});

test("no other deleted vault is touched", async () => {
  const { manager, calls } = managerThat(() => ({ body: { value: strangers } }));
  expect(await recoverDeletedVault(manager, prod, 0)).toBeUndefined();
  expect(calls).toHaveLength(1);
});

test("azd recovers the vault first, by the names that the template gives", () => {
  expect(readFileSync("azure.yaml", "utf8")).toMatch(/preprovision:[^]*recover-vault[^]*postprovision:/);
  const template = readFileSync("infra/main.bicep", "utf8");
  expect(template).toContain("name: 'rg-${environmentName}'");
  expect(template).toContain("name: 'kv-trimtab-${suffix}'");
});
