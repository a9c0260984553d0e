// Plain work, beside the peer.
import { expectGone, expectLive } from "../checks.ts";
import { whole } from "../format.ts";
import { datasets, keys, secrets } from "../resources.ts";
import type { Contest } from "../scenario.ts";
import { fasterThanPeer, memoryUnder, requestsAtMost, slowerByAtMost, writesExactly } from "../targets.ts";
import { create, planUnchanged } from "./steps.ts";

export const thousandKeys: Contest = {
  name: "keys",
  peer: true,
  async run(trial) {
    const { tool, simulator, name, measure } = trial;
    const count = trial.sized(1000);
    const size = whole(count);
    const resources = keys(name, count);
    const creating = [fasterThanPeer(10), requestsAtMost(1050)];
    await create(trial, { id: "create", title: `Create ${size} keys`, targets: creating }, resources);
    const planning = [fasterThanPeer(20), requestsAtMost(12)];
    await planUnchanged(
      trial,
      { id: "plan", title: `Plan ${size} keys, nothing changed`, targets: planning },
      resources,
    );

    resources.r1!.body.value = "changed";
    const { apply, destroy } = await tool.write({ stack: name, resources });
    await measure({ title: `Apply one change among ${size}`, targets: [fasterThanPeer(15), writesExactly(1)] }, apply);
    await expectLive(simulator, resources);
    await measure({ title: `Destroy ${size} keys`, targets: [fasterThanPeer(10)] }, destroy);
    await expectGone(simulator, resources);
  },
};

export const oneKey: Contest = {
  name: "one-key",
  peer: true,
  run: (trial) => create(trial, { title: "Create 1 key", targets: [fasterThanPeer(1)] }, keys(trial.name, 1)),
};

export const oneOperation: Contest = {
  name: "operation",
  peer: true,
  simulator: { operationMs: 1500, retryAfterSeconds: null },
  run: (trial) =>
    create(
      trial,
      { title: "One operation of 1.5 s, no Retry-After", targets: [fasterThanPeer(3)] },
      datasets(trial.name, 1),
    ),
};

export const thousandSecrets: Contest = {
  name: "secrets",
  peer: true,
  async run(trial) {
    const count = trial.sized(1000);
    const resources = secrets(trial.name, count);
    const targets = [fasterThanPeer(5)];
    await create(trial, { title: `Create ${whole(count)} secrets`, targets }, resources);
    await planUnchanged(trial, { title: `Plan ${whole(count)} secrets, nothing changed`, targets }, resources);
  },
};

export const tenThousandKeys: Contest = {
  name: "keys-10000",
  peer: true,
  runs: 3,
  async run(trial) {
    const count = trial.sized(10_000);
    const resources = keys(trial.name, count);
    const targets = (id: string) => [slowerByAtMost(12, id), memoryUnder(512)];
    await create(trial, { title: `Create ${whole(count)} keys`, targets: targets("create") }, resources);
    await planUnchanged(
      trial,
      { title: `Plan ${whole(count)} keys, nothing changed`, targets: targets("plan") },
      resources,
    );
  },
};
