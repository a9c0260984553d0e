import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { expect, test } from "vitest";
import { bundle } from "../../scripts/bundles.ts";

// The program and the app are bundled whole, so an install fetches only what the exported client imports.
test("the package depends on what its client needs, and on nothing else", async () => {
  const { outputs } = await bundle({ entryPoints: ["client/index.ts"], packages: "external", write: false });
  const imported = Object.values(outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  const forTypesOnly = ["@azure/core-auth", "zod"];
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(new Set(Object.keys(dependencies))).toEqual(
    new Set([...imported.filter((path) => !isBuiltin(path)), ...forTypesOnly]),
  );
});
