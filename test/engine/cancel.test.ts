// Stop means stop: after a cancel, only what is already on the wire lands.
import { afterAll, beforeAll, expect, it } from "vitest";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { eventually } from "./eventually.ts";
import { key, many } from "./stacks.ts";

let app: Deployment;
beforeAll(async () => void (app = await startDeployment()));
afterAll(() => app.stop());

const keys = (stack: string, more = {}) => ({ stack, resources: many(200, (i) => key(stack, `k${i}`, "v", more)) });

it.concurrent.for([
  ["destroy", "DELETE", (stack: string) => ({ stack, destroy: true })],
  ["update", "PUT", (stack: string) => keys(stack, { body: { value: "new" } })],
  ["rename", "PUT", (stack: string) => ({ ...keys(stack, { label: "new" }), allow_data_loss: ["*"] })],
] as const)("a cancelled %s sends nothing more", async ([stack, method, change]) => {
  const host = `${stack}.azconfig.io`;
  const writes = () => app.simulator.log.filter((call) => call.host === host && call.method !== "GET").length;
  await app.apply(keys(stack));
  const before = writes();
  const held = app.simulator.fault({ host, method, kind: "hang" });
  const run = await app.begin(change(stack));
  await eventually(() => held.hits).toBe(32);
  await app.post(`/api/runs/${run.id}/cancel`);
  held.remove();
  expect((await app.run(run.id)).status).toBe("cancelled");
  expect(writes() - before).toBe(32);
});
