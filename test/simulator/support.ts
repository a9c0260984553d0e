import { createHttpHeaders, createPipelineRequest, type HttpMethods } from "@azure/core-rest-pipeline";
import { onTestFinished } from "vitest";
import { credential } from "../../local/simulator/identity.ts";
import { startSimulator, type Simulator, type SimulatorOptions } from "../../local/simulator/simulator.ts";
import type { JsonObject } from "../../shared/core/json.ts";
import { httpClientFor } from "./vendor-clients.ts";

/** Long enough that only `advance` ends it. */
export const LONG = 3_600_000;

export async function simulatorForTest(options: SimulatorOptions = {}) {
  const simulator = await startSimulator({ operationMs: LONG, softDeleteMs: LONG, recoverMs: LONG, ...options });
  onTestFinished(() => simulator.close());
  return simulator;
}

/** Calls one service through the proxy, with a token for `audience`. */
export function caller(simulator: Pick<Simulator, "environment">, base: string, version: string, audience: string) {
  const client = httpClientFor(simulator);
  return async (method: HttpMethods, path: string, body?: unknown, headers: Record<string, string> = {}) => {
    const url = new URL(/^https:/.test(path) ? path : base + path);
    if (version && !url.searchParams.has("api-version")) url.searchParams.set("api-version", version);
    const authorization = `Bearer ${(await credential.getToken(audience))?.token ?? ""}`;
    const answer = await client.sendRequest(
      createPipelineRequest({
        method,
        url: url.href,
        headers: createHttpHeaders({ authorization, "content-type": "application/json", ...headers }),
        body: body === undefined ? undefined : JSON.stringify(body),
      }),
    );
    const text = answer.bodyAsText ?? "";
    return {
      status: answer.status,
      headers: answer.headers.toJSON(),
      body: (text ? JSON.parse(text) : {}) as JsonObject,
    };
  };
}

export function storeCaller(simulator: Pick<Simulator, "environment">, host = "shop.azconfig.io") {
  return caller(simulator, `https://${host}`, "2023-11-01", "https://appconfig.azure.com");
}

export function vaultCaller(simulator: Pick<Simulator, "environment">) {
  return caller(simulator, "https://shop.vault.azure.net", "7.4", "https://vault.azure.net");
}

export function searchCaller(simulator: Pick<Simulator, "environment">) {
  return caller(simulator, "https://shop.search.windows.net", "2026-04-01", "https://search.azure.com");
}

export function refusal(status: number, code: string) {
  return { status, body: { error: { code } } };
}
