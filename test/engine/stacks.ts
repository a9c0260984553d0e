// Small declarations that the engine's tests build their stacks from.
import type { Plan } from "../../shared/model/plan.ts";
import type { Run } from "../../shared/model/run.ts";

type Members = Record<string, any>;

export const key = (store: string, name: string, value: any, more: Members = {}) => ({
  type: "Microsoft.AppConfiguration/configurationStores/keyValues@1.0",
  parent_id: `${store}.azconfig.io`,
  name,
  body: { value },
  ...more,
});

export const secret = (vault: string, name: string, value: string, more: Members = {}) => ({
  type: "Microsoft.KeyVault/vaults/secrets@7.4",
  parent_id: `${vault}.vault.azure.net`,
  name,
  sensitive_body: { value },
  ...more,
});

export const index = (service: string, name: string, title: Members = {}, more: Members = {}) => ({
  type: "Microsoft.Search/searchServices/indexes@2024-07-01",
  parent_id: `${service}.search.windows.net`,
  name,
  body: {
    fields: [
      { name: "id", type: "Edm.String", key: true },
      { name: "title", type: "Edm.String", ...title },
    ],
  },
  ...more,
});

export const dataset = (workspace: string, name: string, description: string, more: Members = {}) => ({
  type: "Microsoft.Synapse/workspaces/datasets@2020-12-01",
  parent_id: `${workspace}.dev.azuresynapse.net`,
  name,
  body: { properties: { type: "Json", description } },
  ...more,
});

export const urls = {
  key: (store: string, name: string) => `https://${store}.azconfig.io/kv/${encodeURIComponent(name)}?api-version=1.0`,
  secret: (vault: string, name: string) => `https://${vault}.vault.azure.net/secrets/${name}?api-version=7.4`,
  versions: (vault: string, name: string) =>
    `https://${vault}.vault.azure.net/secrets/${name}/versions?api-version=7.4`,
  index: (service: string, name: string) =>
    `https://${service}.search.windows.net/indexes/${name}?api-version=2024-07-01`,
  dataset: (workspace: string, name: string) =>
    `https://${workspace}.dev.azuresynapse.net/datasets/${name}?api-version=2020-12-01`,
};

export const many = <T>(count: number, make: (i: number) => T) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`r${i}`, make(i)]));

/** The actions that are not `none`, by key. */
export const actions = (of: Plan | Run) =>
  Object.fromEntries(
    ("changes" in of ? of.changes : of.resources).filter((c) => c.action !== "none").map((c) => [c.key, c.action]),
  );

export const statuses = (run: Run) => Object.fromEntries(run.resources.map((r) => [r.key, r.status]));
