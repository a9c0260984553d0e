import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import type { Clock } from "../../shared/core/clock.ts";
import { randomId } from "../../shared/core/ids.ts";
import { Alarms } from "../../shared/engine/runtime/alarms.ts";
import { Lease } from "../../shared/engine/runtime/lease.ts";
import { LeaseLost, Partitions } from "../../shared/storage/partitions.ts";
import { openDocuments } from "./parts.ts";

const LEASE_MS = 30_000;

/** Time passes, and timers fire, only when the test says so. */
class ManualClock implements Clock {
  time = 0;
  readonly timers = new Set<{ at: number; work: () => void }>();
  now = () => this.time;
  random = () => 0;
  sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  after(ms: number, work: () => void) {
    const timer = { at: this.time + ms, work };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(ms: number) {
    this.time += ms;
    for (const timer of [...this.timers]) if (timer.at <= this.time && this.timers.delete(timer)) timer.work();
  }
}

let partitions: Partitions;
beforeAll(async () => {
  partitions = new Partitions(await openDocuments());
});

function newActor() {
  const actor = randomId();
  const clock = new ManualClock();
  const watchdogs: number[] = [];
  const queues = {
    isAway: false,
    ensure: () => Promise.resolve(),
    length: () => Promise.resolve(0),
    send(_queue: string, _message: object, delayMs = 0) {
      if (queues.isAway) return Promise.reject(new Error("The queue is away."));
      watchdogs.push(clock.now() + delayMs);
      return Promise.resolve();
    },
  };
  const stored = () => partitions.head(actor);
  async function begin() {
    const alarms = new Alarms(queues, LEASE_MS, clock);
    const lease = new Lease(actor, await stored(), { partitions, alarms, clock, leaseMs: LEASE_MS });
    await lease.begin();
    return lease;
  }
  return { clock, watchdogs, queues, stored, begin };
}

it("sends a watchdog before it writes, and takes the lease with its first commit", async () => {
  const { begin, stored, watchdogs } = newActor();
  const lease = await begin();
  expect([watchdogs, (await stored()).etag]).toEqual([[1.5 * LEASE_MS], undefined]);
  await lease.write({ revision: 1 });
  expect(await stored()).toMatchObject({ revision: 1, leasedUntil: LEASE_MS, watchAt: 1.5 * LEASE_MS });
  expect(watchdogs).toHaveLength(1);
});

it("does not take the lease again while its first commit is on the way", async () => {
  const { begin, clock } = newActor();
  const lease = await begin();
  const writes = vi.spyOn(partitions, "write");
  onTestFinished(() => writes.mockRestore());
  const firstCommit = lease.write({ revision: 1 });
  clock.advance(100);
  await firstCommit;
  await lease.release({ revision: 2 });
  expect(writes.mock.calls.map(([, head]) => head.revision)).toEqual([1, 2]);
});

it("takes and renews the lease unasked, with a watchdog always due soon after its end", async () => {
  const { begin, stored, clock, watchdogs } = newActor();
  const lease = await begin();
  for (const step of [100, LEASE_MS / 3, LEASE_MS / 3, LEASE_MS / 3]) {
    clock.advance(step);
    const end = clock.now() + LEASE_MS;
    await expect.poll(() => lease.head.leasedUntil).toBe(end);
    expect((await stored()).leasedUntil).toBe(end);
    expect(watchdogs.some((at) => at >= end && at <= end + LEASE_MS / 2)).toBe(true);
  }
});

it("lets a request leave only with half of the lease left", async () => {
  const { begin, stored, clock } = newActor();
  const lease = await begin();
  await lease.hold();
  clock.time += LEASE_MS / 2;
  await lease.hold();
  expect((await stored()).leasedUntil).toBe(LEASE_MS);
  clock.time += 1;
  await lease.hold();
  expect((await stored()).leasedUntil).toBe(clock.now() + LEASE_MS);
});

it("fences a worker that another has taken over from", async () => {
  const { begin, stored, clock } = newActor();
  const first = await begin();
  await first.write({ revision: 1 });
  clock.time += LEASE_MS;
  await (await begin()).write({ revision: 2 });
  await expect(first.write({ revision: 9 })).rejects.toThrow(LeaseLost);
  await expect(first.hold()).rejects.toThrow(LeaseLost);
  await expect(first.release({})).rejects.toThrow(LeaseLost);
  expect(await stored()).toMatchObject({ revision: 2, leasedUntil: 2 * LEASE_MS });
});

it("goes to only one of two that begin together", async () => {
  const { begin } = newActor();
  const leases = [await begin(), await begin()];
  await Promise.allSettled(leases.map((lease) => lease.hold()));
  expect(leases.map(({ signal }) => signal.aborted).sort()).toEqual([false, true]);
});

it("aborts its requests as it wakes from a stall, before it has heard from storage", async () => {
  const { begin, clock } = newActor();
  const lease = await begin();
  await lease.hold();
  clock.advance(2 * LEASE_MS);
  expect(lease.signal.reason).toBeInstanceOf(LeaseLost);
});

it("carries on after a stall if it has made no request and nobody has taken over", async () => {
  const { begin, stored, clock } = newActor();
  const lease = await begin();
  await lease.write();
  clock.advance(2 * LEASE_MS);
  await lease.write({ revision: 1 });
  expect(await stored()).toMatchObject({ revision: 1, leasedUntil: 3 * LEASE_MS });
});

it("does not outlast its watchdog", async () => {
  const { begin, stored, clock, queues } = newActor();
  const lease = await begin();
  await lease.hold();
  queues.isAway = true;
  clock.advance(0.9 * LEASE_MS);
  await expect.poll(() => lease.signal.aborted).toBe(true);
  expect((await stored()).leasedUntil).toBe(LEASE_MS);
});

it("writes in the order asked, and leaves no lease or timer once released", async () => {
  const { begin, stored, clock } = newActor();
  const lease = await begin();
  await Promise.all([lease.write({ revision: 1, summary: "kept" }), lease.write({ revision: 2 }), lease.release({})]);
  const { revision, summary, leasedUntil } = await stored();
  expect([revision, summary, leasedUntil, clock.timers.size]).toEqual([2, "kept", undefined, 0]);
  await expect(lease.write()).rejects.toThrow(LeaseLost);
});
