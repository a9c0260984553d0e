import { join } from "node:path";
import type { Metafile } from "esbuild";
import type { Part } from "./workshop.ts";

export async function askWorkshop(path: string): Promise<string> {
  const url = process.env.TEST_WORKSHOP_URL;
  if (!url) throw new Error("Call the default export of test/support/global-setup.ts first, as vitest does.");
  const response = await fetch(`${url}/${path}`);
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** Builds those parts from the present source, once for each test run. Answers a folder that is laid out like `dist/`. */
export function built(...parts: Part[]): Promise<string> {
  return askWorkshop(["build", ...parts].join("/"));
}

/** What went into that part of the test run's build. */
export async function metafileOf(part: Part): Promise<Metafile> {
  return JSON.parse(await askWorkshop(`metafile/${part}`));
}

/** The `trimtab` program, to run with `node`, and all that it needs to run the engine itself. */
export async function builtCli(): Promise<string> {
  return join(await built("cli", "app", "azurite"), "cli/main.js");
}

/** For `node`: a test's process ends before the optimising compiler has earned back its share of the cores. */
export const SHORT_LIVED = ["--no-opt"];

/** For a child process: none of this machine's Azure, proxy or Trimtab settings. */
export function cleanEnvironment(): Record<string, string> {
  const kept = ["PATH", "HOME", "TMPDIR", "TEMP", "SystemRoot"];
  return Object.fromEntries(kept.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
