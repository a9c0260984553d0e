// The parts of a build. Each writes into its own folder under `out`, which is `dist/` or a test run's scratch folder.
import { chmod, cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build, type BuildOptions, type Metafile, type Plugin } from "esbuild";
import { convertToCommonJs } from "./commonjs.ts";

export const ROOT = join(import.meta.dirname, "..");

/** Bundled CommonJS needs a real `require`; @azure/functions also reaches its host through it. */
const REQUIRE = `import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);`;

const APP_ENTRIES = ["functions/index.ts", "functions/exporters.ts"];

const LAUNCHER = `#!/usr/bin/env node
require("node:module").enableCompileCache?.();
require("./trimtab.js");
`;

/** A third less to parse at each start. Names stay, for stack traces. */
const COMPACT = { minifyWhitespace: true, lineLimit: 200 };

type Replacement = [file: RegExp, contents: string];

const ZOD_LOCALES: Replacement = [/zod.v4.locales.index\.js$/, 'export { default as en } from "./en.js";'];
/** Azurite's telemetry client and debug logger are never switched on, and are slow to load. */
const AZURITE_EXTRAS: Replacement[] = [
  [/azurite.dist.src.common.Telemetry\.js$/, "exports.AzuriteTelemetryClient = { TraceRequest() {} };"],
  [/azurite.dist.src.common.WinstonLoggerStrategy\.js$/, ""],
];

function replacing(replacements: Replacement[]): Plugin {
  return {
    name: "replace",
    setup(builder) {
      for (const [filter, contents] of replacements) builder.onLoad({ filter }, () => ({ contents }));
    },
  };
}

export async function bundle(options: BuildOptions): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    bundle: true,
    platform: "node",
    target: "node20",
    format: "esm",
    mainFields: ["module", "main"],
    external: ["@azure/functions-core"],
    banner: { js: REQUIRE },
    legalComments: "none",
    ...COMPACT,
    plugins: [replacing([ZOD_LOCALES])],
    logLevel: "error",
    ...options,
    metafile: true,
  });
  return metafile;
}

async function writeManifest(folder: string, members: object = {}): Promise<void> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "package.json"), `${JSON.stringify({ type: "module", ...members }, null, 2)}\n`);
}

/** The deployable package, apart from the dashboard. */
export async function buildApp(out: string, entryPoints: BuildOptions["entryPoints"] = APP_ENTRIES): Promise<Metafile> {
  const folder = join(out, "app");
  const { version } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8")) as { version: string };
  await writeManifest(folder, { name: "trimtab-app", version, private: true, main: "index.js" });
  await cp(join(ROOT, "host.json"), join(folder, "host.json"));
  const { fastSpread } = await import("./fast-spread.ts");
  return bundle({ entryPoints, outdir: folder, plugins: [replacing([ZOD_LOCALES]), fastSpread(ROOT)] });
}

export async function buildAppDashboard(out: string): Promise<Metafile> {
  const { buildDashboard } = await import("../dashboard/build.ts");
  return buildDashboard(join(out, "app/dashboard"));
}

/** Split, so that a command loads only what it uses. Chunks stay flat: code finds `../app` from any of them. */
export async function buildCli(out: string): Promise<Metafile> {
  const folder = join(out, "cli");
  await writeManifest(folder, { type: "commonjs" });
  await writeFile(join(folder, "main.js"), LAUNCHER);
  await chmod(join(folder, "main.js"), 0o755);
  const metafile = await bundle({
    entryPoints: { trimtab: "cli/main.ts", instance: "local/host/instance-process.ts" },
    outdir: folder,
    splitting: true,
    banner: {},
    lineLimit: 0,
  });
  await Promise.all(Object.keys(metafile.outputs).map((chunk) => convertToCommonJs(resolve(ROOT, chunk), COMPACT)));
  return metafile;
}

/** The typed client, without its declarations. It holds no other package, and imports what it needs. */
export function buildClient(out: string): Promise<Metafile> {
  return bundle({
    entryPoints: ["client/index.ts"],
    outdir: join(out, "client"),
    packages: "external",
    banner: {},
    minifyWhitespace: false,
  });
}

export async function buildAzurite(out: string): Promise<Metafile> {
  const folder = join(out, "azurite");
  await writeManifest(folder);
  return bundle({
    entryPoints: ["local/azurite-process.ts"],
    outfile: join(folder, "main.js"),
    mainFields: ["main"],
    plugins: [replacing(AZURITE_EXTRAS)],
  });
}
