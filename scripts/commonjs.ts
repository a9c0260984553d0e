// Node loads CommonJS with far less work than ES modules, which shows in a short command. esbuild splits only ES modules,
// so the chunks are converted afterwards.
import { readFile, writeFile } from "node:fs/promises";
import { transform, type TransformOptions } from "esbuild";

const IMPORT_OF_CHUNK = /\bimport\(("\.\/[\w-]+\.js")\)/g;

const PREAMBLE = `"use strict";
const __importMeta = { dirname: module.path, get url() { return require("node:url").pathToFileURL(module.filename).href; } };`;

/** In place. An `import()` of anything but another chunk stays, since it may load an ES module. */
export async function convertToCommonJs(chunk: string, options: TransformOptions): Promise<void> {
  const source = (await readFile(chunk, "utf8")).replace(IMPORT_OF_CHUNK, "Promise.resolve().then(() => require($1))");
  const { code } = await transform(source, {
    ...options,
    format: "cjs",
    banner: PREAMBLE,
    define: { "import.meta": "__importMeta" },
  });
  await writeFile(chunk, code);
}
