import { featureFlagContentType } from "@azure/app-configuration";
import { afterAll, describe, expect, test } from "vitest";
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
