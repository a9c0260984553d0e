// Loads an operator's driver. Node 20 cannot run TypeScript and a deployed package is read-only, so it is turned into
// CommonJS in memory; its packages then resolve from its own folder, as `require` would find them.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { systemClock } from "../../core/clock.ts";
import { withDeadline } from "../../core/deadlines.ts";
import { messageOf } from "../../core/problems.ts";
import { SECOND } from "../../core/time.ts";
import type { DriverFactory } from "../toolkit.ts";

const TYPESCRIPT = /\.[cm]?ts$/;
/** A top-level `await` may never end. Flex Consumption gives a worker this long to start. */
const LOAD_LIMIT_MS = 30 * SECOND;

interface Module {
  exports: unknown;
}

async function loadTypeScript(entry: string): Promise<unknown> {
  const { transform } = await import("sucrase");
  const modules = new Map<string, Module>();

  function load(file: string): unknown {
    const known = modules.get(file);
    if (known) return known.exports;
    const module: Module = { exports: {} };
    modules.set(file, module);

    const requireFromFile = createRequire(file);
    function requireAny(specifier: string): unknown {
      const path = resolve(dirname(file), specifier);
      const candidates = specifier.startsWith(".") ? [path, `${path.replace(/\.js$/, "")}.ts`] : [];
      const source = candidates.find((candidate) => TYPESCRIPT.test(candidate) && existsSync(candidate));
      return source === undefined ? requireFromFile(specifier) : load(source);
    }
    const { code } = transform(readFileSync(file, "utf8"), {
      transforms: ["typescript", "imports"],
      disableESTransforms: true,
      filePath: file,
    });
    const scope = { module, exports: module.exports, require: requireAny, __dirname: dirname(file) };
    Reflect.apply(compileFunction(code, Object.keys(scope), { filename: file }), undefined, Object.values(scope));
    return module.exports;
  }
  return load(entry);
}

function defaultExportOf(module: unknown): unknown {
  const exported = (module as { default?: { default?: unknown } }).default;
  // Node takes all of a CommonJS module's exports as its default, and `tsc` puts the real one among them.
  return typeof exported === "function" ? exported : exported?.default;
}

export async function loadDriver(file: string): Promise<DriverFactory> {
  try {
    const loaded: unknown = await withDeadline(systemClock, LOAD_LIMIT_MS, () =>
      TYPESCRIPT.test(file) ? loadTypeScript(file) : import(pathToFileURL(file).href),
    );
    const factory = defaultExportOf(loaded);
    if (typeof factory !== "function") throw new Error("its default export must be a function that takes the toolkit");
    return factory as DriverFactory;
  } catch (cause) {
    throw new Error(`driver: cannot load ${file}: ${messageOf(cause)}`, { cause });
  }
}
