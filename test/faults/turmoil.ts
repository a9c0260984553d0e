// Real processes: three hosts on one Azurite are killed and paused while applies, messages and sweeps go through.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startSimulator, type LoggedRequest } from "../../local/simulator/simulator.ts";
import type { Run } from "../../shared/model/run.ts";
import { actions, key, many, secret, urls } from "../engine/stacks.ts";
import { freshStorage, startDeployment } from "../support/deployment.ts";

export interface Turmoil {
  resources: number;
  /** Applies of each stack, submitted without waiting for the one before. */
  versions: number;
  leaseSeconds: number;
}

const STACKS = ["north", "south"];
const versionOf = ({ body }: LoggedRequest) => Number((body as any).value.slice(1));

export async function runTurmoil({ resources, versions, leaseSeconds }: Turmoil) {
  const simulator = await startSimulator({ latencyMs: 60 });
  const options = {
    simulator,
    storage: await freshStorage(),
    settings: { TRIMTAB_LEASE_SECONDS: String(leaseSeconds) },
  };
  const hosts = await Promise.all([0, 1, 2].map(() => startDeployment(options)));
  const each = resources / STACKS.length;
  const locked = Math.ceil(each / 100);
  const declare = (stack: string, version: number) => ({
    stack,
    on_drift: "repair",
    resources: many(each, (i) => {
      if (i < locked) return key(stack, `locked:${i}`, `v${version}`, { locks: ["one"] });
      return i % 5 === 0 ? secret(stack, `s${i}`, `v${version}`) : key(stack, `k${i}`, `v${version}`);
    }),
  });

  let turn = 0;
  /** Asks one host after another, as a load balancer would. */
  async function ask<T>(question: (host: (typeof hosts)[number]) => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await question(hosts[turn++ % hosts.length]!);
      } catch (error) {
        if (tries > 200) throw error;
        await sleep(100);
      }
    }
  }
  const allEnd = (runs: Run[]) => Promise.all(runs.map(({ id }) => ask((host) => host.run(id))));
  const whileWriting = async (stop: () => boolean) => {
    for (const before = simulator.counts.writes; simulator.counts.writes < before + 3 && !stop();) await sleep(5);
  };

  try {
    let over = false;
    let kills = 0;
    const killing = (async () => {
      while (!(over as boolean)) {
        await whileWriting(() => over);
        // Two of the three, so that most kills hit the one that is writing.
        await Promise.all([kills++, kills++].map((n) => hosts[n % hosts.length]!.restart()));
        await ask((host) => host.post("/admin/functions/sweep"));
        await sleep(1.5 * leaseSeconds * 1000);
      }
    })();
    const runs: Run[] = [];
    for (let version = 1; version <= versions; version++) {
      for (const stack of STACKS) {
        runs.push(await ask((host) => host.begin(declare(stack, version))));
        for (let i = 0; i < locked; i++) {
          const resource = key(stack, `message:${i}`, `v${version}`);
          const message = {
            action: "apply",
            stack,
            key: `m${i}`,
            resource,
            sequence: version,
            request_id: `${stack}-${i}-${version}`,
          };
          // A message that a killed host had fetched stays hidden for ten minutes, so its sender repeats it.
          await hosts[0]!.send(message);
          runs.push(await ask(async (host) => (await (await host.post("/api/requests", message)).json()) as Run));
        }
      }
    }
    const ended = await allEnd(runs).finally(() => (over = true));
    await killing;
    assert.deepEqual(
      ended.filter(({ status }) => status !== "succeeded" && status !== "superseded").map(({ error }) => error),
      [],
    );

    const writes = simulator.log.filter(({ method, status }) => method === "PUT" && status === 200);
    const last = new Map<string, number>();
    for (const write of writes) {
      assert.ok(
        versionOf(write) > (last.get(write.url) ?? 0),
        `${write.url} got an older declaration, or the same twice`,
      );
      last.set(write.url, versionOf(write));
    }
    assert.deepEqual([last.size, new Set(last.values())], [resources + locked * STACKS.length, new Set([versions])]);
    const underLock = writes.filter(({ path }) => path.includes("locked"));
    for (const [i, write] of underLock.entries()) {
      assert.ok(
        i === 0 || write.startedAt >= underLock[i - 1]!.endedAt!,
        `${write.url} overlapped another holder of its lock`,
      );
    }

    // Whichever two hosts are paused in the middle of one apply, the third carries on and then applies a newer one.
    const paused = hosts.slice(1);
    await hosts[0]!.kill();
    const interrupted = await Promise.all(STACKS.map((stack, i) => paused[i]!.begin(declare(stack, versions + 1))));
    await whileWriting(() => false);
    for (const host of paused) await host.kill("SIGSTOP");
    await hosts[0]!.restart();
    const newest = await Promise.all(STACKS.map((stack) => hosts[0]!.apply(declare(stack, versions + 2))));
    for (const host of paused) await host.kill("SIGCONT");
    assert.deepEqual(
      (await allEnd([...interrupted, ...newest])).map(({ error }) => error),
      Array(4).fill(undefined),
    );
    await sleep(leaseSeconds * 1000);
    await hosts[0]!.sweep();
    for (const stack of STACKS) {
      assert.deepEqual(actions(await ask((host) => host.plan(declare(stack, versions + 2)))), {});
      assert.equal((await hosts[0]!.state(stack)).counts.in_sync, each + locked);
      const { body } = await simulator.request("GET", urls.key(stack, "locked:0"));
      assert.equal((body as any).value, `v${versions + 2}`);
    }
    return { kills, writes: writes.length, writesUnderLock: underLock.length };
  } finally {
    await Promise.all(hosts.map((host) => host.stop()));
    await simulator.close();
  }
}
