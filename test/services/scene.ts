import { expect } from "vitest";
import type { Deployment } from "../support/deployment.ts";
import { succeeded, writesTo } from "./end-to-end.ts";

let scenes = 0;

/** One resource on a host of its own, and a stranger who has access to that host too. */
export function sceneOf(trimtab: Deployment, type: string, domain: string, path: string, below = "") {
  const stack = `scene-${++scenes}`;
  const host = `${stack}.${domain}`;
  const of = (body: object, more: object = {}) => ({
    stack,
    resources: { it: { type, parent_id: host + below, name: path.split("/").at(-1), body, ...more } },
  });
  const stranger = async (method: string, body?: unknown, at = path): Promise<any> => {
    const url = `https://${host}${below}${at}?api-version=${type.split("@")[1]}`;
    const answer = await trimtab.simulator.request(method, url, { body });
    expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
    return answer.body;
  };
  return {
    stack,
    host,
    of,
    stranger,
    change: async (body: object, more?: object) => (await trimtab.plan(of(body, more))).changes[0]!,
    apply: (body: object, more?: object) =>
      writesTo(trimtab, host, async () => succeeded(await trimtab.apply(of(body, more)))),
    errorOf: async (body: object, more?: object) => (await trimtab.apply(of(body, more))).resources[0]!.error,
    status: async () => (await trimtab.state(stack)).resources[0]!,
    drift: async () => (await trimtab.drift(stack)).resources[0],
    repair: () => writesTo(trimtab, host, () => trimtab.drift(stack, { repair: true })),
  };
}

export function scenesOf(trimtab: () => Deployment) {
  const at = (type: string, domain: string, path: string, below?: string) =>
    sceneOf(trimtab(), `Microsoft.${type}`, domain, path, below);
  return {
    at,
    vault: (kind: string) => at(`KeyVault/vaults/${kind}@7.4`, "vault.azure.net", `/${kind}/it`),
    search: (kind: string) => at(`Search/searchServices/${kind}@2026-04-01`, "search.windows.net", `/${kind}/it`),
    synapse: (kind: string) => at(`Synapse/workspaces/${kind}@2020-12-01`, "dev.azuresynapse.net", `/${kind}/it`),
    central: (kind: string) =>
      at(`IoTCentral/iotApps/${kind}@2022-07-31`, "azureiotcentral.com", `/${kind}/it`, "/api"),
    agent: () => at("Foundry/agents@v1", "services.ai.azure.com", "/agents/it", "/api/projects/p"),
  };
}

export const PROMPT = { kind: "prompt", model: "m", instructions: "one" };
export const SELF_SIGNED = { issuer: { name: "Self" }, key_props: { kty: "EC" }, x509_props: { subject: "CN=shop" } };
