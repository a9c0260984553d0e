import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { systemClock } from "../../shared/core/clock.ts";
import { createPacers } from "../../shared/engine/endpoint/pacer.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

it("takes an endpoint's own limit over the default, and refuses what is not a limit", () => {
  const pacerFor = createPacers(["50%", "Fast.azconfig.io = 90/s", "free.azconfig.io=unlimited"], systemClock);
  expect(["a", "fast", "free"].map((store) => pacerFor(`${store}.azconfig.io`).rate("write", 60))).toEqual([
    30,
    90,
    undefined,
  ]);
  expect(() => createPacers(["fast"], systemClock)).toThrow("TRIMTAB_RATE_LIMITS");
});

it("paces once refused, slows once for each spell of refusals, recovers, and tells other workers", () => {
  const pacer = createPacers([], systemClock)("vault");
  const refuseForTenSeconds = () => {
    for (let i = 0; i < 10; i++) {
      pacer.noteRefusal("write", 1000);
      vi.advanceTimersByTime(1000);
    }
  };
  expect(pacer.rate("write", 100)).toBeUndefined();
  refuseForTenSeconds();
  expect([pacer.rate("write", 100), pacer.rate("read", 100)]).toEqual([96, undefined]);

  pacer.noteSuccess("write", Date.now());
  pacer.noteRefusal("write", 5000);
  const other = createPacers([], systemClock)("vault");
  other.merge(pacer.save());
  expect([other.rate("write", 100), other.pausedUntil - Date.now()]).toEqual([96 * 0.85, 5000]);
  vi.advanceTimersByTime(20_000);
  expect(other.rate("write", 100)).toBe(96);
});
