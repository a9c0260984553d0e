// `npm run test:oracle -- [--histories N] [--rounds N] [--seed FIRST] [--service PATTERN]`: the long run of the oracle.
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { SERVICES } from "../services/estate.ts";
import setUp from "../support/global-setup.ts";
import { playHistory, startForOracle } from "./history.ts";

/** Azurite slows as it fills. */
const HISTORIES_PER_AZURITE = 45;
const HISTORIES_AT_ONCE = 5;

const { values } = parseArgs({
  options: {
    histories: { type: "string", default: "450" },
    rounds: { type: "string", default: "10" },
    seed: { type: "string", default: "0" },
    service: { type: "string", default: "" },
  },
});
const [histories, rounds, first] = [Number(values.histories), Number(values.rounds), Number(values.seed)];
if (![histories, rounds, first].every((count) => Number.isInteger(count) && count >= 0))
  throw new Error("--histories, --rounds and --seed take whole numbers.");
const isChosen = SERVICES.map(({ prefix }) => new RegExp(values.service, "i").test(prefix));
if (!isChosen.includes(true)) throw new Error(`No service's name matches ${values.service}.`);

const seeds: number[] = [];
for (let seed = first; seeds.length < histories; seed++) if (isChosen[seed % SERVICES.length]) seeds.push(seed);
const totals = { passed: 0, failed: 0, runs: 0, succeeded: 0, writes: 0 };

while (seeds.length > 0) {
  const tearDown = await setUp();
  const trimtab = await startForOracle();
  await pLimit(HISTORIES_AT_ONCE).map(seeds.splice(0, HISTORIES_PER_AZURITE), async (seed) => {
    try {
      const { runs, writes } = await playHistory(trimtab, seed, rounds);
      totals.passed++;
      totals.runs += runs.length;
      totals.succeeded += runs.filter((status) => status === "succeeded").length;
      totals.writes += writes;
    } catch (error) {
      totals.failed++;
      console.log(`${(error as Error).message}\n`);
    }
  });
  await trimtab.stop();
  await tearDown();
  const { passed, failed, runs, succeeded, writes } = totals;
  console.log(`histories: ${passed} passed, ${failed} failed; ${runs} runs (${succeeded} succeeded), ${writes} writes`);
}
process.exitCode = totals.failed > 0 ? 1 : 0;
