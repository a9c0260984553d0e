// Bundles carry other people's code, so each says which: in an SBOM for scanners, and with the licences for people.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Metafile } from "esbuild";
import { ROOT } from "./bundles.ts";

interface Package {
  folder: string;
  name: string;
  version: string;
  license?: string;
}

/** Writes `sbom.cdx.json` and `THIRD-PARTY-NOTICES.txt` into the folder that those builds made. */
export async function writeThirdPartyFiles(folder: string, ...builds: Metafile[]): Promise<void> {
  const packages = await bundledPackages(builds);
  const sbom = sbomOf(await readPackage(ROOT), basename(folder), packages);
  await writeFile(join(folder, "sbom.cdx.json"), `${JSON.stringify(sbom, null, 2)}\n`);
  const notices = await Promise.all(packages.map(noticeOf));
  await writeFile(join(folder, "THIRD-PARTY-NOTICES.txt"), notices.join(`\n${"-".repeat(80)}\n`));
}

async function bundledPackages(builds: Metafile[]): Promise<Package[]> {
  const files = builds.flatMap(({ outputs }) => Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs)));
  const folders = new Set(files.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const packages = await Promise.all([...folders].sort().map((path) => readPackage(join(ROOT, path))));
  // One version of a package may be installed in several places.
  return [...new Map(packages.map((one) => [packageUrl(one), one])).values()];
}

async function readPackage(folder: string): Promise<Package> {
  const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8")) as Package;
  return { folder, name, version, license };
}

function packageUrl({ name, version }: Package): string {
  return `pkg:npm/${name.replace("@", "%40")}@${encodeURIComponent(version)}`;
}

/** CycloneDX, with no time or serial number, so that the same source gives the same file. */
function sbomOf(own: Package, part: string, packages: Package[]): object {
  return {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: { type: "application", name: `${own.name}-${part}`, version: own.version } },
    components: packages.map((one) => ({
      type: "library",
      "bom-ref": packageUrl(one),
      name: one.name,
      version: one.version,
      purl: packageUrl(one),
      licenses: licensesOf(one),
    })),
  };
}

function licensesOf({ license }: Package): object[] {
  if (license === undefined) return [];
  // npm asks for an SPDX expression, but some old packages give the address of a text.
  return URL.canParse(license) ? [{ license: { name: license, url: license } }] : [{ expression: license }];
}

async function noticeOf({ folder, name, version, license }: Package): Promise<string> {
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return [`${name} ${version} ${license ?? ""}`, ...texts].join("\n\n");
}
