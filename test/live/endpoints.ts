// The endpoints that a live run may be given, each in the variable TRIMTAB_LIVE_<name>.
import type { Environment } from "../../shared/core/settings.ts";
import { AZURE_TYPES } from "../../shared/services/azure/index.ts";
import { definitionSchema, type Definition } from "../../shared/services/catalogue/definition.ts";
import { HostPolicy, tidyEndpoint } from "../../shared/services/http/hosts.ts";

interface EndpointKind {
  /** What its types start with. */
  family: string;
  /** The type whose hosts, audience and errors stand for the service's. */
  type: string;
  version: string;
  example: string;
}

const kind = (family: string, type: string, version: string, example: string): EndpointKind => ({
  family: `Microsoft.${family}`,
  type,
  version,
  example,
});
const STORE = kind("AppConfiguration/configurationStores", "keyValues", "1.0", "NAME.azconfig.io");
const SEARCH = kind("Search/searchServices", "indexes", "2026-04-01", "NAME.search.windows.net");
const PURVIEW = kind("Purview/accounts", "Scanning/classificationrules", "2023-09-01", "NAME.purview.azure.com");

// prettier-ignore
const KINDS = {
  APP_CONFIGURATION: STORE,
  KEY_VAULT: kind("KeyVault/vaults", "secrets", "7.4", "NAME.vault.azure.net"),
  SEARCH,
  FOUNDRY: kind("Foundry", "agents", "v1", "NAME.services.ai.azure.com/api/projects/PROJECT"),
  SYNAPSE: kind("Synapse/workspaces", "pipelines", "2020-12-01", "NAME.dev.azuresynapse.net"),
  PURVIEW,
  DIGITAL_TWINS: kind("DigitalTwins/digitalTwinsInstances", "digitaltwins", "2023-10-31", "NAME.api.REGION.digitaltwins.azure.net"),
  IOT_CENTRAL: kind("IoTCentral/iotApps", "devices", "2022-07-31", "NAME.azureiotcentral.com"),
  DEVICE_UPDATE: kind("DeviceUpdate/accounts", "groups", "2022-10-01", "NAME.api.adu.microsoft.com/deviceUpdate/INSTANCE"),
  // Some beliefs need a service in a state that a run cannot bring about, or cannot undo.
  STORE_WITHOUT_ROLE: STORE,
  FULL_STORE: STORE,
  FULL_SEARCH: SEARCH,
  THROWAWAY_PURVIEW: PURVIEW,
};
export type EndpointName = keyof typeof KINDS;

export interface Endpoint extends EndpointKind {
  name: EndpointName;
  /** The host, with the project's or instance's path where the service has one. */
  base: string;
  audience: string;
  definition: Definition;
}

export const variableOf = (name: string) => `TRIMTAB_LIVE_${name}`;

/** Throws unless there is an endpoint, and each is a host of its service, which is where its token may go. */
export function readEndpoints(environment: Environment): Endpoint[] {
  const names = Object.keys(KINDS) as EndpointName[];
  const endpoints = names.flatMap((name) => {
    const given = environment[variableOf(name)]?.trim();
    return given ? [readEndpoint(name, given)] : [];
  });
  if (endpoints.length > 0) return endpoints;
  const choices = names.map((name) => `  ${variableOf(name)}=${KINDS[name].example}`);
  throw new Error(["No endpoint is given, so nothing was called. Set one or more of:", ...choices].join("\n"));
}

function readEndpoint(name: EndpointName, given: string): Endpoint {
  const { family, type, example } = KINDS[name];
  const known = AZURE_TYPES.find(({ definition }) => definition.name === `${family}/${type}`);
  const definition = definitionSchema.parse(known?.definition);
  const [authority = "", ...path] = given.replace(/^https:\/\/|\/$/g, "").split("/");
  const host = tidyEndpoint(authority) ?? "";
  const own = new HostPolicy(definition.hosts, new Set()).own(host);
  if (!own || path.length !== example.split("/").length - 1 || definition.auth.kind !== "entra")
    throw new Error(`${variableOf(name)} must look like ${example}, and is ${given}`);
  const audience = own.audience ?? definition.auth.audience;
  return { ...KINDS[name], name, base: [host, ...path].join("/"), audience, definition };
}
