// What the package says that it uses, held to what its bundles import.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Metafile } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import lock from "../../package-lock.json" with { type: "json" };
import manifest from "../../package.json" with { type: "json" };
import { writeThirdPartyFiles } from "../../scripts/third-party.ts";
import { metafileOf } from "../support/built.ts";

/** The packages that Trimtab's own files import by name. */
function importedPackages({ inputs }: Metafile): string[] {
  const ownFiles = Object.entries(inputs).filter(([path]) => !path.includes("node_modules/"));
  const imports = ownFiles.flatMap(([, file]) => file.imports);
  const specifiers = imports.map(({ original, path }) => original ?? path).filter((name) => !isBuiltin(name));
  return specifiers.flatMap((specifier) => /^(?:@[^/]+\/)?\w[^/]*/.exec(specifier) ?? []);
}

test("the package depends on what the app, the command line and the client use, and on nothing else", async () => {
  const builds = await Promise.all((["app", "dashboard", "cli", "azurite", "client"] as const).map(metafileOf));
  const forTheClientsTypes = ["@azure/core-auth", "zod"];
  expect(new Set(Object.keys(manifest.dependencies))).toEqual(
    new Set([...builds.flatMap(importedPackages), ...forTheClientsTypes]),
  );
});

test.each(["azurite", "jmespath"] as const)("%s is pinned, since its internals are used", (name) => {
  expect(manifest.dependencies[name]).toBe(lock.packages[`node_modules/${name}`].version);
});

test("the app's SBOM and notices name what it holds, directly or not, at the locked versions", async () => {
  const folder = await mkdtemp(join(tmpdir(), "trimtab-sbom-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeThirdPartyFiles(folder, await metafileOf("app"), await metafileOf("dashboard"));
  const { bomFormat, components } = JSON.parse(await readFile(join(folder, "sbom.cdx.json"), "utf8"));
  const notices = await readFile(join(folder, "THIRD-PARTY-NOTICES.txt"), "utf8");

  expect(bomFormat).toBe("CycloneDX");
  const { version } = lock.packages["node_modules/@azure/functions"];
  expect(components).toContainEqual(
    expect.objectContaining({ purl: `pkg:npm/%40azure/functions@${version}`, licenses: [{ expression: "MIT" }] }),
  );
  const names = components.map(({ name }: any) => name);
  expect(names).toEqual(expect.arrayContaining(["@azure/data-tables", "@azure/msal-node", "preact"]));
  expect(names).not.toContain("azurite");

  const shipped = Object.entries(lock.packages).filter(([, entry]) => !("dev" in entry));
  const locked = new Set(shipped.map(([path, entry]) => `${path.split("node_modules/").at(-1)} ${entry.version}`));
  const listed: string[] = components.map(({ name, version }: any) => `${name} ${version}`);
  expect(new Set(listed).size).toBe(listed.length);
  expect(listed.filter((one) => !locked.has(one) || !notices.includes(one))).toEqual([]);
});
