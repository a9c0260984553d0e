// Storage goes away in the middle of an apply, with requests accepted and waiting, and comes back.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { actions, key, many, secret } from "../engine/stacks.ts";
import { interruptibleStorage, startDeployment } from "../support/deployment.ts";

export async function runOutage(seconds: number) {
  const storage = await interruptibleStorage();
  const app = await startDeployment({ storage: storage.connectionString, settings: { TRIMTAB_LEASE_SECONDS: "3" } });
  try {
    const stack = { stack: "outage", resources: many(40, (i) => secret("outage", `s${i}`, "v")) };
    const held = app.simulator.fault({ method: "PUT", skip: 20, kind: "hang", when: "after" });
    const run = await app.begin(stack);
    while (held.hits === 0) await sleep(10);
    const ids = ["a", "b", "c"];
    for (const id of ids) {
      const answer = await app.post("/api/requests", {
        action: "apply",
        stack: "outage",
        key: id,
        request_id: id,
        resource: key("outage", id, "v"),
      });
      assert.equal(answer.status, 202);
    }
    await storage.goAway();
    held.remove();
    assert.equal((await app.fetch("/api/health")).status, 503);
    await sleep(seconds * 1000);
    await storage.comeBack();

    const ended = [await app.run(run.id), ...(await Promise.all(ids.map((id) => app.request(id))))];
    assert.deepEqual(
      ended.map(({ status }) => status),
      Array(4).fill("succeeded"),
    );
    assert.deepEqual(actions(await app.plan(stack)), {});
    assert.deepEqual(app.events("poison"), []);
    return app.simulator.counts.writes;
  } finally {
    await app.stop();
    await storage.stop();
  }
}
