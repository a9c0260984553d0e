import { afterAll, beforeAll, expect } from "vitest";
import type { Plan } from "../../shared/model/plan.ts";
import type { Run } from "../../shared/model/run.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";

export const actions = (plan: Plan) =>
  Object.fromEntries(plan.changes.filter(({ action }) => action !== "none").map(({ key, action }) => [key, action]));
export const statuses = (run: Run) => Object.fromEntries(run.resources.map(({ key, status }) => [key, status]));

/** One deployment for a file. Each call of the result gives a test its own stack, store, vault and workspace. */
export function useDeployment() {
  let deployment: Deployment;
  let count = 0;
  beforeAll(async () => {
    deployment = await startDeployment();
  });
  afterAll(() => deployment.stop());

  return () => {
    const name = `case${++count}`;
    const { simulator } = deployment;
    const [store, vault, workspace] = [
      `${name}.azconfig.io`,
      `${name}.vault.azure.net`,
      `${name}.dev.azuresynapse.net`,
    ];
    const url = (key: string) => `https://${store}/kv/${encodeURIComponent(key)}?api-version=1.0`;
    const calls = () => simulator.log.filter(({ host }) => host.startsWith(`${name}.`));
    const stack = (resources: object, rest: object = {}) => ({ stack: name, resources, ...rest });
    const resource =
      (type: string, parent_id: string) =>
      (name: unknown, body: unknown, more: object = {}) => ({ type, parent_id, name, body, ...more });
    const keyWith = resource("Microsoft.AppConfiguration/configurationStores/keyValues@1.0", store);
    const secretWith = resource("Microsoft.KeyVault/vaults/secrets@7.4", vault);
    const datasetWith = resource("Microsoft.Synapse/workspaces/linkedServices@2020-12-01", workspace);
    const succeeded = (run: Run) => {
      expect(run.status, JSON.stringify([run.error, run.resources.map(({ error }) => error)])).toBe("succeeded");
      return run;
    };
    let messages = 0;

    return {
      name,
      store,
      vault,
      workspace,
      deployment,
      simulator,
      stack,
      calls,
      key: (name: unknown, value: unknown, more: object = {}) => keyWith(name, { value }, more),
      secret: (name: string, value: unknown, more: object = {}) => secretWith(name, { value }, more),
      linkedService: (name: string, description: string, more: object = {}) =>
        datasetWith(
          name,
          {
            properties: {
              type: "AzureBlobFS",
              description,
              typeProperties: { url: "https://lake.dfs.core.windows.net" },
            },
          },
          more,
        ),
      /** As `PUT a`, in order. */
      writes: () =>
        calls()
          .filter(({ method }) => method !== "GET")
          .map(({ method, path }) => `${method} ${decodeURIComponent(path.split("/").at(-1)!)}`),
      live: async (key: string): Promise<any> => {
        const { status, body } = await simulator.request("GET", url(key));
        return status === 200 ? body : undefined;
      },
      edit: (key: string, body: object) => simulator.request("PUT", url(key), { body }),
      plan: async (resources: object, rest?: object) => actions(await deployment.plan(stack(resources, rest))),
      attempt: (resources: object, rest?: object) => deployment.apply(stack(resources, rest)),
      apply: async (resources: object, rest?: object) => succeeded(await deployment.apply(stack(resources, rest))),
      send: async (key: string, resource?: object) => {
        const id = `${name}-${++messages}`;
        await deployment.send({
          action: resource ? "apply" : "delete",
          stack: name,
          key,
          resource,
          request_id: id,
          sequence: messages,
        });
        return deployment.request(id);
      },
    };
  };
}
