// Services that enforce their published rates.
import { expectLive } from "../checks.ts";
import { whole } from "../format.ts";
import { keys, secrets } from "../resources.ts";
import type { Solo } from "../scenario.ts";
import { refusedUnder, shareOfRate } from "../targets.ts";
import { create } from "./steps.ts";

const STORE_WRITES_A_SECOND = 60;
/** 300 in each 10 s. The last window need not be waited out, so a short job can show more than 100%. */
const VAULT_WRITES_A_SECOND = 30;

const limited = { simulator: { limits: true }, runs: 2 };
const nearTheLimit = (allowed: number) => [shareOfRate(allowed, 0.9), refusedUnder(0.05)];

export const oneHost: Solo = {
  name: "limits",
  ...limited,
  run(trial) {
    const count = trial.sized(1200);
    const step = { title: `Create ${whole(count)} keys, rate limited`, targets: nearTheLimit(STORE_WRITES_A_SECOND) };
    return create(trial, step, keys(trial.name, count));
  },
};

export const threeHosts: Solo = {
  name: "limits-three-hosts",
  ...limited,
  hosts: 3,
  async run({ tool, simulator, name, sized, measure }) {
    const count = sized(400);
    const stacks = [0, 1, 2].map((host) => ({ stack: `${name}-${host}`, resources: keys(name, count, `team${host}`) }));
    const commands = await Promise.all(stacks.map((stack, host) => tool.write(stack, host)));
    const title = `Create ${whole(3 * count)} keys in one store from three hosts, rate limited`;
    await measure({ title, targets: nearTheLimit(STORE_WRITES_A_SECOND) }, () =>
      Promise.all(commands.map(({ apply }) => apply())),
    );
    for (const { resources } of stacks) await expectLive(simulator, resources);
  },
};

export const vault: Solo = {
  name: "limits-vault",
  ...limited,
  run(trial) {
    const count = trial.sized(1200);
    const step = {
      title: `Create ${whole(count)} secrets, rate limited`,
      targets: nearTheLimit(VAULT_WRITES_A_SECOND),
    };
    return create(trial, step, secrets(trial.name, count));
  },
};

export const halfTheRate: Solo = {
  name: "limits-half",
  ...limited,
  settings: { TRIMTAB_RATE_LIMITS: "50%" },
  run(trial) {
    const count = trial.sized(600);
    const targets = [shareOfRate(STORE_WRITES_A_SECOND, 0.45, 0.5), refusedUnder(0.05)];
    return create(
      trial,
      { title: `Create ${whole(count)} keys with TRIMTAB_RATE_LIMITS=50%`, targets },
      keys(trial.name, count),
    );
  },
};
