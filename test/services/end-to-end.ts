import { afterAll, beforeAll, expect } from "vitest";
import type { Plan } from "../../shared/model/plan.ts";
import type { Run } from "../../shared/model/run.ts";
import { startDeployment, type Deployment, type DeploymentOptions } from "../support/deployment.ts";

/** One deployment for the file's tests, on services that finish their operations at once. */
export function useDeployment(ready: (deployment: Deployment) => void, options: DeploymentOptions = {}) {
  let deployment: Deployment;
  beforeAll(async () => {
    const simulator = { operationMs: 0, softDeleteMs: 0, recoverMs: 0, retryAfterSeconds: 0 };
    ready((deployment = await startDeployment({ simulator, ...options })));
  });
  afterAll(() => deployment.stop());
}

export function succeeded(run: Run) {
  expect(run.resources.flatMap(({ key, error }) => (error ? [`${key}: ${error.message}`] : []))).toEqual([]);
  expect(run.status).toBe("succeeded");
  return run;
}

export function expectEmpty({ changes }: Plan) {
  expect(changes.filter(({ action }) => action !== "none")).toEqual([]);
}

export const actionsOf = ({ changes }: Plan) => Object.fromEntries(changes.map(({ key, action }) => [key, action]));

/** Runs `work` and answers the writes that reached the host meanwhile, as `VERB /decoded/path`. */
export async function writesTo({ simulator }: Deployment, host: string, work: () => Promise<unknown>) {
  const from = simulator.log.length;
  await work();
  const writes = simulator.log.slice(from).filter((request) => request.host === host && request.method !== "GET");
  return writes.map(
    ({ method, path }) => `${method} ${decodeURIComponent(path).replace(/[0-9a-f]{32}$/, "{version}")}`,
  );
}
