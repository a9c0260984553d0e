import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../../shared/core/problems.ts";
import { catalogueFor, KEY_VALUE, search, synapse, twins, vault } from "./support.ts";

const SECRET = vault("secrets");

async function problemsOf(input: object, allowedHosts: string[] = []) {
  const catalogue = await catalogueFor({ allowedHosts });
  try {
    catalogue.locate({ type: SECRET, parent_id: "shop.vault.azure.net", name: "db", ...input });
    return [];
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    return (error as InputError).problems.map(({ path, message }) => `${path.join(".")}: ${message}`);
  }
}

describe("parent_id", () => {
  test.each(["https://shop.vault.azure.net", "shop.vault.azure.net/", "HTTPS://Shop.Vault.Azure.NET:443/"])(
    "%s is the same place as the bare host",
    async (parent_id) => {
      const catalogue = await catalogueFor();
      const clean = catalogue.locate({ type: SECRET, parent_id: "shop.vault.azure.net", name: "db" });
      expect(catalogue.locate({ type: SECRET.toUpperCase(), parent_id, name: "db" })).toEqual(clean);
    },
  );

  test.each([
    "shop.vault.azure.net.evil.example",
    "shopvault.azure.net",
    "vault.azure.net",
    "a.b.vault.azure.net",
    "shop.vault.azure.net.",
    "shop.vault.azure.net:8443",
    "shop.vault.azure.net@evil.example",
    "me:secret@shop.vault.azure.net",
    "evil.example#.vault.azure.net",
    "evil.example?.vault.azure.net",
    "evil.example/.vault.azure.net",
    "evil.example\\.vault.azure.net",
    "evil.example%2f.vault.azure.net",
    "shop.vault.azure.n\u0435t",
    "\u212Aey.vault.azure.net",
    "shop.azconfig.io",
    "http://shop.vault.azure.net",
    "ftp://shop.vault.azure.net",
    "//shop.vault.azure.net",
    "shop.vault.azure.net/keys",
    "shop.vault.azure.net/..",
    "shop.vault.azure.net?x=1",
    "127.0.0.1:8080",
    "",
  ])("%j is refused", async (parent_id) => {
    expect(await problemsOf({ parent_id })).toEqual([expect.stringMatching(/^parent_id: /)]);
  });

  test.each(["..", "%2e%2E", "%252e%252e", "a%2F..%2F..%2Fsecrets", "a%5Cb", "x/../..", "%", "a%00"])(
    "%j cannot stand for a placeholder",
    async (step) => {
      const input = { type: vault("storage/sas"), parent_id: `shop.vault.azure.net/storage/${step}` };
      expect(await problemsOf(input)).toEqual([expect.stringMatching(/^parent_id: /)]);
    },
  );

  test("an allowed host must match with its port, and plain HTTP needs loopback too", async () => {
    const allowed = ["Vault.Corp.Example:8443", "localhost:7000"];
    const accepted = async (parent_id: string) => (await problemsOf({ parent_id }, allowed)).length === 0;
    const parents = [
      "vault.corp.example:8443",
      "http://localhost:7000",
      "vault.corp.example",
      "http://vault.corp.example:8443",
    ];
    expect(await Promise.all(parents.map(accepted))).toEqual([true, true, false, false]);
    await expect(catalogueFor({ allowedHosts: ["*.example"] })).rejects.toThrow(/TRIMTAB_ALLOWED_HOSTS/);
  });

  test.each([
    ["Microsoft.IoTCentral/IoTApps/devices/relationships", "a.azureiotcentral.com/devices/d", "/api/devices/d"],
    ["Microsoft.IoTCentral/iotApps/users", "a.azureiotcentral.com", "/api"],
    ["Microsoft.Purview/accounts/Account/collections", "a.purview.azure.com", "/account"],
    ["Microsoft.DeviceUpdate/accounts/groups", "a.api.adu.microsoft.com/deviceupdate/i", "/deviceUpdate/i"],
  ])("AzAPI's parent for %s is corrected", async (type, parent_id, path) => {
    const { parent, endpoint } = (await catalogueFor()).locate({ type: `${type}@1`, parent_id, name: "n" });
    expect(parent).toBe(endpoint + path);
  });
});

describe("names and identity", () => {
  test.each([
    [SECRET, "shop.vault.azure.net", "a/b"],
    [SECRET, "shop.vault.azure.net", undefined],
    [vault("certificates"), "shop.vault.azure.net", "Issuers"],
    [KEY_VALUE, "shop.azconfig.io", ".."],
    [KEY_VALUE, "shop.azconfig.io", "a/../../locks/b"],
    [KEY_VALUE, "shop.azconfig.io", "100%"],
    [KEY_VALUE, "shop.azconfig.io", "a\r\nb"],
    [KEY_VALUE, "shop.azconfig.io", "\ud800"],
    [search("indexes"), "shop.search.windows.net", "a')/docs('1"],
    [synapse("pipelines"), "shop.dev.azuresynapse.net", "%2e%2e"],
  ])("%s on %s refuses the name %j", async (type, parent_id, name) => {
    expect(await problemsOf({ type, parent_id, name })).toEqual([expect.stringMatching(/^name: /)]);
  });

  test("every problem is listed, and a missing version shows the usual one", async () => {
    expect(await problemsOf({ parent_id: "x", name: "", label: "prod" })).toHaveLength(3);
    expect(await problemsOf({ type: "Microsoft.KeyVault/vaults/secrets" })).toEqual([
      expect.stringContaining("secrets@7.4"),
    ]);
    expect(await problemsOf({ type: `${SECRET}&x=1` })).toEqual([expect.stringContaining("invalid API version")]);
    expect(await problemsOf({ type: "constructor@1" })).toEqual([expect.stringContaining("not a known type")]);
  });

  test("letter case is folded only where the service folds it", async () => {
    const catalogue = await catalogueFor();
    const same = (type: string, parent_id: string) =>
      catalogue.locate({ type, parent_id, name: "Db" }).identity ===
      catalogue.locate({ type, parent_id, name: "dB" }).identity;
    expect([same(SECRET, "a.vault.azure.net"), same(KEY_VALUE, "a.azconfig.io")]).toEqual([true, false]);
  });

  test("a resource's id serves as its child's parent", async () => {
    const catalogue = await catalogueFor();
    const twin = catalogue.locate({
      type: twins("digitaltwins"),
      parent_id: "a.api.weu.digitaltwins.azure.net",
      name: "room #1 é",
    });
    const child = catalogue.locate({ type: twins("digitaltwins/relationships"), parent_id: twin.id, name: "r" });
    expect(catalogue.find(child.type)!.references(child, {})).toEqual([twin.identity]);
  });

  test("any accepted key and label stay one path segment, and different ones never share an identity", async () => {
    const catalogue = await catalogueFor();
    const text = fc.string({ unit: fc.constantFrom(...Array.from("a./\\?#&=:@ é*,"), "?label=", ".."), maxLength: 5 });
    const seen = new Map<string, string>();
    const check = (name: string, label: string) => {
      let address;
      try {
        address = catalogue.locate({ type: KEY_VALUE, parent_id: "a.azconfig.io", name, label });
      } catch (error) {
        return error instanceof InputError;
      }
      const { host, pathname, search: query } = new URL(`https://${address.id}`);
      expect([host, query, ...pathname.split("/").map(decodeURIComponent)]).toEqual([
        "a.azconfig.io",
        "",
        "",
        "kv",
        name,
      ]);
      const pair = JSON.stringify([name, label]);
      expect(seen.get(address.identity) ?? pair).toBe(pair);
      seen.set(address.identity, pair);
      return true;
    };
    fc.assert(fc.property(text, text, check), { seed: 4, numRuns: 1500 });
    expect(seen.size).toBeGreaterThan(500);
  });
});
