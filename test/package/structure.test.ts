// Rules about the source as a whole, which the linter cannot see one file at a time.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import ts from "typescript";
import { expect, it } from "vitest";
import { append, closure } from "../../shared/core/collections.ts";

const root = new URL("../../", import.meta.url);
const read = (file: string) => readFileSync(new URL(file, root), "utf8");

function sourcesIn(...folders: string[]): string[] {
  return folders.flatMap((folder) =>
    readdirSync(new URL(folder, root), { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".ts"))
      .map((name) => `${folder}/${name.replaceAll("\\", "/")}`),
  );
}

/** Each name that `declaration` captures in more than one file, with those files. */
function repeatedNames(files: string[], declaration: RegExp): [string, string[]][] {
  const filesByName = new Map<string, string[]>();
  for (const file of files) {
    const names = new Set(Array.from(read(file).matchAll(declaration), ([, name]) => name!));
    for (const name of names) append(filesByName, name, file);
  }
  expect(filesByName.size).toBeGreaterThan(0);
  return [...filesByName].filter(([, declaredIn]) => declaredIn.length > 1);
}

function importsOf(file: string): string[] {
  const { importedFiles } = ts.preProcessFile(read(file));
  return importedFiles
    .filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => posix.join(posix.dirname(file), fileName));
}

it("no two exported types have the same name", () => {
  const files = sourcesIn("shared", "cli", "client", "local");
  expect(repeatedNames(files, /^export (?:abstract )?(?:interface|type|class) (\w+)/gm)).toEqual([]);
});

it("no two exported functions or constants of shared/ have the same name", () => {
  expect(repeatedNames(sourcesIn("shared"), /^export (?:async )?(?:function\*?|const) (\w+)/gm)).toEqual([]);
});

it("no file of shared/ is in an import cycle, even through types", () => {
  const imports = new Map(sourcesIn("shared").map((file) => [file, importsOf(file)]));
  const next = (file: string) => imports.get(file) ?? [];
  expect(next("shared/worker.ts")).not.toEqual([]);
  expect([...imports.keys()].filter((file) => closure(next(file), next).has(file))).toEqual([]);
});
