// The quick form of `npm run test:oracle`: one short history of each service.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SERVICES } from "../services/estate.ts";
import type { Deployment } from "../support/deployment.ts";
import { playHistory, startForOracle } from "./history.ts";

const ROUNDS = 3;

let trimtab: Deployment;
beforeAll(async () => void (trimtab = await startForOracle()));
afterAll(() => trimtab.stop());

test.concurrent.each(SERVICES.map((service, seed) => ({ ...service, seed })))(
  "$prefix: the plan is the whole story, and in sync is true",
  async ({ prefix, cases, seed }) => {
    const { vouchedFor } = await playHistory(trimtab, seed, ROUNDS);
    expect(vouchedFor).toEqual(new Set(cases.map(({ type }) => `${prefix}/${type}`)));
  },
);

test("the oracle takes nothing from the product but the types of its answers", () => {
  const sources = readdirSync(import.meta.dirname).map((name) => readFileSync(join(import.meta.dirname, name), "utf8"));
  const imports = sources.flatMap((source) => source.match(/^import [^;]*\/shared\/[^;]*/gm) ?? []);
  expect(imports.filter((line) => !/^import type .*\/shared\/model\//s.test(line))).toEqual([]);
});
