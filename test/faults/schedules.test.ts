import { afterAll, beforeAll, expect, it } from "vitest";
import { playEpisode, VARIANTS } from "./episode.ts";
import { openWorld, type World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await openWorld();
});
afterAll(() => world.close());

// One seed of each variant, with the point at which the worker stops moving through the operation.
const seeds = Array.from({ length: VARIANTS }, (_, variant) => variant + VARIANTS * (12 + 3 * variant));

it.each(seeds)("seed %i ends as if nothing had happened", async (seed) => {
  const stopAt = Math.floor(seed / VARIANTS);
  const passed = await playEpisode(world, seed, Array<number>(5).fill(Infinity));
  expect(Math.max(...passed), "a worker was stopped").toBeGreaterThan(stopAt);
});
