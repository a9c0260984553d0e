// Declarations for the dashboard's tests, and the stranger who changes things behind Trimtab's back.
import type { Deployment } from "../support/deployment.ts";

export const SECRET = "canary-correct-horse";

export function setting(stack: string, name: string, value: string, more: object = {}) {
  const type = "Microsoft.AppConfiguration/configurationStores/keyValues@1.0";
  return { type, parent_id: `${stack}.azconfig.io`, name, body: { value }, ...more };
}

export function shop(stack: string) {
  return {
    stack,
    values: { password: SECRET },
    sensitive_values: ["password"],
    resources: {
      password: {
        type: "Microsoft.KeyVault/vaults/secrets@7.4",
        parent_id: `${stack}.vault.azure.net`,
        name: "db-password",
        sensitive_body: { value: "${{ values.password }}" },
      },
      reference: setting(stack, "Db:Password", "${{ resources.password.versionless_id }}"),
      timeout: setting(stack, "Checkout:Timeout", "30", { locks: ["checkout"], response_export_values: ["key"] }),
      regions: setting(stack, "Region:${{ each.key }}", "on", {
        for_each: { north: 1, south: 2, west: 3 },
        depends_on: ["reference"],
      }),
    },
    outputs: { vault: "${{ resources.password.versionless_id }}", password: "${{ values.password }}" },
  };
}

function settingUrl(stack: string, name: string) {
  return `https://${stack}.azconfig.io/kv/${encodeURIComponent(name)}?api-version=1.0`;
}

export async function tamper({ simulator }: Deployment, stack: string, name: string, value: string | null) {
  const [method, body] = value === null ? ["DELETE"] : ["PUT", { value }];
  const { status } = await simulator.request(method, settingUrl(stack, name), { body });
  if (status !== 200) throw new Error(`The simulator answered ${status}.`);
}

export async function liveValue({ simulator }: Deployment, stack: string, name: string) {
  const { body } = await simulator.request("GET", settingUrl(stack, name));
  return (body as { value?: string } | null)?.value;
}
