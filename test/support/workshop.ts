// Builds and storage for one test run, each made on first use and shared by every test file.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Metafile } from "esbuild";
import { startAzurite, type Azurite } from "../../local/azurite.ts";
import { buildApp, buildAppDashboard, buildAzurite, buildCli, buildClient, bundle } from "../../scripts/bundles.ts";

const ACCOUNTS = 5000;

const PARTS = {
  app: buildApp,
  azurite: buildAzurite,
  cli: buildCli,
  client: buildClient,
  dashboard: buildAppDashboard,
  host: (out: string) => bundle({ entryPoints: ["test/support/host-process.ts"], outfile: join(out, "host.mjs") }),
};
export type Part = keyof typeof PARTS;

export async function openWorkshop() {
  const out = await mkdtemp(join(tmpdir(), "trimtab-test-"));
  const builds = new Map<Part, Promise<Metafile>>();
  let azurite: Promise<Azurite> | undefined;
  let accountsTaken = 0;

  function buildOnce(part: Part) {
    if (!builds.has(part)) builds.set(part, PARTS[part](out));
    return builds.get(part)!;
  }

  async function build(parts: Part[]) {
    await Promise.all(parts.map(buildOnce));
    return out;
  }

  return {
    build,
    metafile: async (part: Part) => JSON.stringify(await buildOnce(part)),
    async storage() {
      azurite ??= build(["azurite"]).then(() =>
        startAzurite({ program: join(out, "azurite/main.js"), accounts: ACCOUNTS }),
      );
      return (await azurite).connectionString(accountsTaken++);
    },
    async close() {
      await (await azurite?.catch(() => undefined))?.close();
      await rm(out, { recursive: true, force: true });
    },
  };
}
