import { readSettings } from "../shared/core/settings.ts";
import { loadCatalogue, type ServiceCatalogue } from "../shared/services/catalogue/catalogue.ts";

/** The types, for commands that only ask about them and call no service. */
export async function withCatalogue<T>(work: (catalogue: ServiceCatalogue) => T | Promise<T>): Promise<T> {
  const { TRIMTAB_ALLOWED_HOSTS, TRIMTAB_TYPES } = process.env;
  const settings = readSettings({ TRIMTAB_ALLOWED_HOSTS, TRIMTAB_TYPES });
  const catalogue = await loadCatalogue({
    credential: { getToken: () => Promise.reject(new Error("This command signs in to nothing.")) },
    allowedHosts: settings.TRIMTAB_ALLOWED_HOSTS,
    typesFolder: settings.TRIMTAB_TYPES,
    environment: process.env,
  });
  try {
    return await work(catalogue);
  } finally {
    await catalogue.close();
  }
}
