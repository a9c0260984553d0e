import { createPublicKey, X509Certificate } from "node:crypto";
import { featureFlagContentType } from "@azure/app-configuration";
import { afterAll, describe, expect, test } from "vitest";
import { selfSignedPem } from "../../local/simulator/services/key-vault/x509.ts";
import { startSimulator } from "../../local/simulator/simulator.ts";
import { vendorClients } from "./vendor-clients.ts";

const simulator = await startSimulator({ operationMs: 0, softDeleteMs: 0, recoverMs: 0 });
const clients = vendorClients(simulator);
const quickly = { intervalInMs: 1 };
afterAll(() => simulator.close());

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

describe("Microsoft's App Configuration client", () => {
  test("keeps labels apart, and meets conditions and locks", async () => {
    const client = clients.appConfiguration("labels.azconfig.io");
    const id = { key: "shop/api:url", label: "release/1.2" };
    const first = await client.addConfigurationSetting({ ...id, value: "a" });
    await client.addConfigurationSetting({ key: id.key, value: "no label" });
    await expect(client.addConfigurationSetting(id)).rejects.toMatchObject({ statusCode: 412 });
    await client.setConfigurationSetting({ ...id, etag: first.etag, value: "b" }, { onlyIfUnchanged: true });
    await expect(client.deleteConfigurationSetting(first, { onlyIfUnchanged: true })).rejects.toMatchObject({
      statusCode: 412,
    });
    await client.setReadOnly(id, true);
    await expect(client.deleteConfigurationSetting(id)).rejects.toMatchObject({ statusCode: 409 });
    await client.setReadOnly(id, false);
    expect(await client.getConfigurationSetting(id)).toMatchObject({ value: "b", isReadOnly: false });
    await client.deleteConfigurationSetting(id);
    expect(await all(client.listConfigurationSettings())).toMatchObject([{ value: "no label" }]);
  });

  test("pages through a filtered list and stores a feature flag", async () => {
    for (let i = 0; i < 250; i++) {
      await simulator.request(
        "PUT",
        `https://paged.azconfig.io/kv/app:${String(i)}?api-version=1.0&label=${i < 230 ? "a" : "b"}`,
        { body: {} },
      );
    }
    const client = clients.appConfiguration("paged.azconfig.io");
    const pages = await all(client.listConfigurationSettings({ keyFilter: "app:*", labelFilter: "a" }).byPage());
    expect(pages.map((page) => page.items.length)).toEqual([100, 100, 30]);
    const key = ".appconfig.featureflag/beta";
    await client.setConfigurationSetting({
      key,
      contentType: featureFlagContentType,
      value: { enabled: true, conditions: { clientFilters: [] } },
    });
    expect(JSON.parse((await client.getConfigurationSetting({ key })).value ?? "")).toMatchObject({
      id: "beta",
      enabled: true,
    });
  });
});

describe("Microsoft's Key Vault clients", () => {
  test.each(["a.vault.azure.net", "a.vault.usgovcloudapi.net", "a.vault.azure.cn"])(
    "version, delete, recover and purge a secret at %s",
    async (host) => {
      const client = clients.secrets(host);
      const first = await client.setSecret("db", "one", { tags: { team: "shop" } });
      await client.setSecret("DB", "two");
      expect(await all(client.listPropertiesOfSecretVersions("db"))).toHaveLength(2);
      expect((await client.getSecret("db", { version: first.properties.version })).value).toBe("one");
      await (await client.beginDeleteSecret("db", quickly)).pollUntilDone();
      await expect(client.setSecret("db", "three")).rejects.toMatchObject({ statusCode: 409 });
      await (await client.beginRecoverDeletedSecret("db", quickly)).pollUntilDone();
      expect((await client.getSecret("db")).value).toBe("two");
      await (await client.beginDeleteSecret("db", quickly)).pollUntilDone();
      await client.purgeDeletedSecret("db");
      expect(await all(client.listDeletedSecrets())).toEqual([]);
    },
  );

  test("list secrets across pages, an empty one included", async () => {
    const client = clients.secrets("many.vault.azure.net");
    for (let i = 0; i < 30; i++) await client.setSecret(`s${String(i)}`, "x");
    simulator.fault({ kind: "empty-page", host: "many.vault.azure.net", skip: 1, count: 1 });
    expect((await all(client.listPropertiesOfSecrets().byPage())).map((page) => page.length)).toEqual([25, 0, 5]);
  });

  test("create, rotate, import and delete keys", async () => {
    const client = clients.keys("keys.vault.azure.net");
    const first = await client.createRsaKey("signing", { keySize: 3072, keyOps: ["sign"] });
    const rotated = await client.rotateKey("signing");
    expect(rotated.key?.n).toHaveLength(384);
    expect(rotated.keyOperations).toEqual(["sign"]);
    expect(rotated.key?.n).not.toEqual(first.key?.n);
    await client.updateKeyRotationPolicy("signing", {
      lifetimeActions: [{ action: "Rotate", timeAfterCreate: "P2M" }],
    });
    expect((await client.getKeyRotationPolicy("signing")).lifetimeActions).toMatchObject([
      { action: "Rotate" },
      { action: "Notify" },
    ]);
    const { key } = await client.createEcKey("curve", { curve: "P-384" });
    const [x, y] = [key?.x, key?.y].map((part) => Buffer.from(part ?? []).toString("base64url"));
    expect(createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-384", x, y } }).asymmetricKeyType).toBe("ec");
    const imported = await client.importKey("own", {
      kty: "EC",
      crv: "P-384",
      x: key?.x,
      y: key?.y,
      d: Buffer.from("private"),
    });
    expect(imported.key).toMatchObject({ x: key?.x, d: undefined });
    await client.updateKeyProperties("own", { enabled: false });
    await expect(client.getKey("own")).rejects.toMatchObject({ statusCode: 403 });
    await (await client.beginDeleteKey("signing", quickly)).pollUntilDone();
    expect((await all(client.listPropertiesOfKeys())).map(({ name }) => name)).toEqual(["curve", "own"]);
  });

  test("issue a certificate that owns a key and a secret, then renew it by import", async () => {
    const host = "certificates.vault.azure.net";
    const client = clients.certificates(host);
    const policy = {
      issuerName: "Self",
      subject: "cn=shop",
      keyType: "EC",
      subjectAlternativeNames: { dnsNames: ["shop.example"] as [string] },
    };
    const issued = await (await client.beginCreateCertificate("web", policy, quickly)).pollUntilDone();
    expect(new X509Certificate(issued.cer ?? "")).toMatchObject({
      subject: "CN=shop",
      subjectAltName: "DNS:shop.example",
    });
    expect((await clients.keys(host).getKey("web")).properties.managed).toBe(true);
    await expect(clients.secrets(host).setSecret("web", "x")).rejects.toMatchObject({ statusCode: 403 });

    const pem = await selfSignedPem("CN=renewed");
    const asPem = { contentType: "application/x-pem-file" } as const;
    // This version of the client leaves `policy` out of the request, which takes it under its generated name.
    const options = { policy: asPem, certificatePolicy: { secretProperties: asPem } };
    await client.importCertificate("web", Buffer.from(pem), options);
    expect((await client.getCertificate("web")).policy?.subject).toBe("CN=renewed");
    expect((await clients.secrets(host).getSecret("web")).value).toBe(pem);
    expect(await all(client.listPropertiesOfCertificateVersions("web"))).toHaveLength(2);
    await expect(client.importCertificate("web", Buffer.from("not a certificate"))).rejects.toMatchObject({
      statusCode: 400,
    });
    await (await client.beginDeleteCertificate("web", quickly)).pollUntilDone();
    await expect(clients.secrets(host).getSecret("web")).rejects.toMatchObject({ statusCode: 404 });
    await (await client.beginRecoverDeletedCertificate("web", quickly)).pollUntilDone();
    expect((await clients.secrets(host).getSecret("web")).value).toBe(pem);
  });

  test("hold a certificate of an unknown issuer until it is merged", async () => {
    const client = clients.certificates("merge.vault.azure.net");
    const policy = { issuerName: "Unknown", subject: "cn=later", keyType: "EC" };
    await client.beginCreateCertificate("later", policy, quickly);
    await expect(client.beginCreateCertificate("later", policy, quickly)).rejects.toMatchObject({ statusCode: 409 });
    expect(await all(client.listPropertiesOfCertificates())).toEqual([]);
    const signed = new X509Certificate(await selfSignedPem("CN=later")).raw;
    expect((await client.mergeCertificate("later", [signed])).properties.enabled).toBe(true);
    expect(await all(client.listPropertiesOfCertificates())).toHaveLength(1);
  });

  test("keep issuers without their password, and contacts", async () => {
    const client = clients.certificates("issuers.vault.azure.net");
    await client.createIssuer("ca", "Test", { accountId: "me", password: "secret" });
    expect(await client.getIssuer("ca")).toMatchObject({ provider: "Test", accountId: "me", password: undefined });
    await client.setContacts([{ email: "ops@shop.example" }]);
    expect(await client.getContacts()).toMatchObject([{ email: "ops@shop.example" }]);
    await client.deleteContacts();
    await expect(client.getContacts()).rejects.toMatchObject({ code: "ContactsNotFound" });
  });
});

describe("Microsoft's Search clients", () => {
  test("build a pipeline, fill an index, and are refused what the service refuses", async () => {
    const host = "shop.search.windows.net";
    const [indexes, indexers] = [clients.searchIndexes(host), clients.searchIndexers(host)];
    await indexes.createSynonymMap({ name: "words", synonyms: ["usa, us"] });
    const id = { name: "id", type: "Edm.String", key: true } as const;
    const index = await indexes.createIndex({
      name: "products",
      fields: [id, { name: "title", type: "Edm.String", searchable: true, synonymMapNames: ["words"] }],
    });
    await expect(indexes.createOrUpdateIndex({ ...index, fields: [id] })).rejects.toMatchObject({ statusCode: 400 });
    await indexers.createDataSourceConnection({
      name: "blobs",
      type: "azureblob",
      connectionString: "secret",
      container: { name: "c" },
    });
    expect((await indexers.getDataSourceConnection("blobs")).connectionString).toBeFalsy();
    await indexers.createSkillset({
      name: "skills",
      skills: [
        {
          odatatype: "#Microsoft.Skills.Text.SplitSkill",
          inputs: [{ name: "text", source: "/document/a" }],
          outputs: [{ name: "textItems" }],
        },
      ],
    });
    expect((await indexers.getSkillset("skills")).skills).toMatchObject([
      { context: "/document", defaultLanguageCode: "en" },
    ]);
    await indexers.createIndexer({
      name: "fill",
      dataSourceName: "blobs",
      targetIndexName: "products",
      skillsetName: "skills",
    });
    expect((await indexers.getIndexerStatus("fill")).lastResult).toMatchObject({ status: "success", itemCount: 10 });
    const documents = clients.searchDocuments(host, "products");
    await documents.uploadDocuments([{ id: "1" }]);
    expect(await documents.getDocumentsCount()).toBe(11);

    await indexes.createAlias({ name: "live", indexes: ["products"] });
    expect((await indexes.getIndex("live")).name).toBe("products");
    await expect(indexes.deleteIndex("products")).rejects.toMatchObject({ statusCode: 400 });
    await indexes.deleteAlias("live");
    await indexes.createKnowledgeSource({
      name: "source",
      kind: "searchIndex",
      searchIndexParameters: { searchIndexName: "products" },
    });
    await indexes.createKnowledgeBase({ name: "base", knowledgeSources: [{ name: "source" }] });
    await expect(indexes.deleteKnowledgeSource("source")).rejects.toMatchObject({ statusCode: 400 });
    await indexes.deleteKnowledgeBase("base");
    await expect(indexes.deleteIndex("products")).rejects.toMatchObject({ statusCode: 400 });
    await indexes.deleteKnowledgeSource("source");

    await indexes.deleteIndex("products");
    await indexes.createIndex({ name: "products", fields: [id] });
    await indexers.runIndexer("fill");
    expect((await indexes.getIndexStatistics("products")).documentCount).toBe(0);
    await indexers.resetIndexer("fill");
    await indexers.runIndexer("fill");
    expect((await indexes.getIndexStatistics("products")).documentCount).toBe(10);
  });
});
