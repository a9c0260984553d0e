import { chmod, cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { loadCatalogue } from "../shared/services/catalogue/catalogue.ts";

/**
 * Copies the operator's types into the deployable package, apart from hidden files. They are first loaded from a
 * scratch folder, so that a driver which leans on a package outside its folder fails here and not in Azure.
 */
export async function shipTypes(source: string, appFolder: string): Promise<void> {
  const typesFolder = await mkdtemp(join(tmpdir(), "trimtab-types-"));
  try {
    const filter = (path: string): boolean => path === source || !basename(path).startsWith(".");
    await cp(source, typesFolder, { recursive: true, dereference: true, filter });
    const credential = { getToken: () => Promise.reject(new Error("A build signs in to nothing.")) };
    await (await loadCatalogue({ credential, allowedHosts: [], typesFolder, environment: {} })).close();
    await cp(typesFolder, join(appFolder, "types"), { recursive: true });
    // The scratch folder is private, and the copy takes its mode.
    await chmod(join(appFolder, "types"), 0o755);
  } finally {
    await rm(typesFolder, { recursive: true, force: true });
  }
}
