import { cp } from "node:fs/promises";
import { join } from "node:path";
import { build, type Metafile } from "esbuild";

/** Writes `index.html` and its flat assets, which the app serves under `/dashboard/`. */
export async function buildDashboard(outDir: string): Promise<Metafile> {
  const source = import.meta.dirname;
  const { metafile } = await build({
    absWorkingDir: join(source, ".."),
    entryPoints: { app: join(source, "main.tsx") },
    tsconfig: join(source, "tsconfig.json"),
    outdir: outDir,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    logLevel: "warning",
    metafile: true,
  });
  await cp(join(source, "static"), outDir, { recursive: true });
  return metafile;
}
