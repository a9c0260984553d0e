import { setTimeout as sleep } from "node:timers/promises";
import names from "../infra/names.json" with { type: "json" };
import type { ResourceManager } from "./resource-manager.ts";

const ATTEMPTS = 40;
const VERSION = "api-version=2022-03-01";
/** The status of a reference that App Service has not tried to read. */
const UNTRIED = "Initialized";

interface Reference {
  name: string;
  properties?: { status?: string };
}

/**
 * Has the app read its keys again until it can. It looked for them before they existed, and its role on the vault takes
 * minutes to come into effect; left alone it would look again only within a day.
 * Throws if a read goes on failing. Answers the settings that App Service never tried, which must not stop a deployment.
 */
export async function waitForKeyReferences(
  manager: ResourceManager,
  appId: string,
  retryMs = 15_000,
): Promise<string[]> {
  const path = `${appId}/config/configreferences/appsettings`;
  let unresolved: { name: string; status: string }[] = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(retryMs);
    await manager.send("POST", `${path}/refresh?${VERSION}`);
    const references = await manager.list<Reference>(`${path}?${VERSION}`);
    const statuses = new Map(references.map(({ name, properties }) => [name, properties?.status]));
    unresolved = Object.keys(names.secrets)
      .map((name) => ({ name, status: statuses.get(name) ?? UNTRIED }))
      .filter(({ status }) => status !== "Resolved");
    if (unresolved.length === 0) return [];
  }
  const failing = unresolved
    .filter(({ status }) => status !== UNTRIED)
    .map(({ name, status }) => `${name} (${status})`);
  if (failing.length === 0) return unresolved.map(({ name }) => name);
  throw new Error(`The app cannot read ${failing.join(", ")}. Check its role on the vault, then run azd up again.`);
}
