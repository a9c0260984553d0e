import { describe, expect, test } from "vitest";
import type { Simulator } from "../../local/simulator/simulator.ts";
import { caller, LONG, refusal, simulatorForTest, vaultCaller } from "./support.ts";

const guid = "5b69ab7c-39e3-411e-98e7-7e458cc1f7a3";
const at = (base: string, version: string, audience: string) => (simulator: Simulator) =>
  caller(simulator, base, version, audience);
const purview = at("https://shop.purview.azure.com", "2023-09-01", "https://purview.azure.net");
const central = at("https://shop.azureiotcentral.com/api", "2022-10-31-preview", "https://apps.azureiotcentral.com");
const updates = at(
  "https://shop.api.adu.microsoft.com/deviceupdate/main",
  "2022-10-01",
  "https://api.adu.microsoft.com",
);
const twins = at("https://shop.api.weu.digitaltwins.azure.net", "2023-10-31", "https://digitaltwins.azure.net");
const foundry = at("https://shop.services.ai.azure.com/api/projects/main", "v1", "https://ai.azure.com");
const synapse = at("https://shop.dev.azuresynapse.net", "2020-12-01", "https://dev.azuresynapse.net");

/** Path, body, and the statuses of its PUT and DELETE. Each is listed after what it needs. */
type Resource = [path: string, body: object, put: number, deleted: number];
const kind = { kind: "Custom", properties: {} };
const named = { displayName: "x" };

test.each<[string, typeof purview, Resource[]]>([
  [
    "Purview",
    purview,
    [
      ["/account/collections/sales?api-version=2019-11-01-preview", {}, 200, 204],
      ["/account/resourceSetRuleConfigs/defaultResourceSetRuleConfig?api-version=2019-11-01-preview", {}, 200, 200],
      ["/scan/azureKeyVaults/a", kind, 201, 204],
      ["/scan/classificationrules/a", kind, 201, 204],
      ["/scan/credentials/a", kind, 201, 204],
      ["/scan/datasources/a", { kind: "AdlsGen2", properties: { collection: { referenceName: "sales" } } }, 201, 204],
      ["/scan/datasources/a/scans/b", kind, 201, 204],
      ["/scan/datasources/a/scans/b/triggers/default", kind, 201, 204],
      ["/scan/integrationruntimes/a", kind, 201, 204],
      ["/scan/managedvirtualnetworks/a", kind, 201, 405],
      ["/scan/managedvirtualnetworks/a/managedprivateendpoints/b", kind, 201, 204],
      [
        `/workflow/workflows/${guid}?api-version=2023-10-01-preview`,
        { name: "w", description: "", isEnabled: true, triggers: [] },
        200,
        204,
      ],
    ],
  ],
  [
    "IoT Central",
    central,
    [
      ["/organizations/a", named, 200, 204],
      ["/users/a", { type: "email", roles: [{ role: guid, organization: "a" }] }, 200, 204],
      ["/apiTokens/a", { roles: [] }, 200, 204],
      ["/deviceGroups/a", { ...named, filter: "SELECT * FROM devices" }, 200, 204],
      ["/scheduledJobs/a", { group: "a", data: [], schedule: {} }, 200, 204],
      ["/deviceTemplates/dtmi:a;1", { "@type": ["ModelDefinition"], capabilityModel: {} }, 200, 204],
      ["/devices/a", { template: "dtmi:a;1" }, 200, 204],
      ["/devices/b", {}, 200, 204],
      ["/devices/a/attestation", { type: "symmetricKey" }, 200, 204],
      ["/devices/a/relationships/r", { target: "b" }, 200, 204],
      ["/enrollmentGroups/a", { ...named, type: "iot", attestation: { type: "x509" } }, 200, 204],
      ["/enrollmentGroups/a/certificates/primary", { certificate: "AAAA" }, 200, 204],
      ["/dashboards/a", named, 200, 204],
      ["/deploymentManifests/a", { data: {} }, 200, 204],
      ["/dataExport/destinations/a", { ...named, type: "webhook@v1" }, 200, 204],
      [
        "/dataExport/exports/a",
        { ...named, enabled: true, source: "telemetry", destinations: [{ id: "a" }] },
        200,
        204,
      ],
      ["/preview/continuousDataExports/a?api-version=", { endpoint: {}, enabled: true, sources: [] }, 200, 204],
    ],
  ],
  [
    "Device Update",
    updates,
    [
      ["/management/groups/g?api-version=2021-06-01-preview", {}, 200, 204],
      [
        "/management/groups/g/deployments/d",
        { deploymentId: "d", groupId: "g", startDateTime: "2027-01-01T00:00:00Z", update: {} },
        200,
        204,
      ],
      ["/v2/management/groups/g?api-version=", {}, 200, 200],
      ["/v2/management/deployments/d?api-version=", {}, 200, 200],
    ],
  ],
  [
    "Digital Twins",
    twins,
    [
      ["/eventroutes/a", { endpointName: "hub", filter: "true" }, 204, 204],
      ["/jobs/imports/a", { inputBlobUri: "in", outputBlobUri: "out" }, 201, 204],
    ],
  ],
  [
    "Synapse",
    synapse,
    [
      ["/linkconnections/a?api-version=2022-12-01-preview", { properties: {} }, 200, 200],
      ["/databases/a?api-version=2021-04-01", { name: "a", type: "DATABASE", properties: {} }, 200, 200],
    ],
  ],
  [
    "Key Vault",
    vaultCaller,
    [
      ["/storage/a", { resourceId: "id", activeKeyName: "key1", autoRegenerateKey: false }, 200, 200],
      ["/storage/a/sas/b", { templateUri: "sig=x", sasType: "account", validityPeriod: "P1D" }, 200, 200],
    ],
  ],
])("%s stores, reads and deletes its plain types", async (_, callerOf, resources) => {
  const call = callerOf(await simulatorForTest({ operationMs: 0 }));
  for (const [path, body, status] of resources) {
    const answers = [await call("GET", path), await call("PUT", path, body), await call("GET", path)];
    expect(
      answers.map((answer) => answer.status),
      path,
    ).toEqual([404, status, 200]);
  }
  for (const [path, , , status] of resources.toReversed()) {
    expect([(await call("DELETE", path)).status, (await call("GET", path)).status], path).toEqual([
      status,
      status === 405 ? 200 : 404,
    ]);
  }
});

describe("Purview", () => {
  test("a new managed network reads as missing for a while, and a parent must exist", async () => {
    const simulator = await simulatorForTest();
    const call = purview(simulator);
    expect((await call("PUT", "/scan/managedvirtualnetworks/a/managedprivateendpoints/b", kind)).status).toBe(404);
    await call("PUT", "/scan/managedvirtualnetworks/a", {});
    expect(await call("GET", "/scan/managedvirtualnetworks/a")).toMatchObject(refusal(404, "ManagedVNet_NotFound"));
    simulator.advance(LONG);
    expect((await call("GET", "/scan/managedvirtualnetworks")).body.value).toMatchObject([{ name: "a" }]);
  });

  test("a child blocks its collection's delete, and workflows need their base path", async () => {
    const call = caller(
      await simulatorForTest(),
      "https://shop.purview.azure.com",
      "2019-11-01-preview",
      "https://purview.azure.net",
    );
    await call("PUT", "/collections/a", {});
    await call("PUT", "/collections/b", { parentCollection: { referenceName: "a" } });
    expect((await call("DELETE", "/account/collections/a")).status).toBe(409);
    expect((await call("PUT", `/workflows/${guid}`, {})).status).toBe(404);
  });
});

test("IoT Central updates by PATCH under an ETag, and shows a token once", async () => {
  const call = central(await simulatorForTest());
  const { etag } = (await call("PUT", "/devices/a", named)).body as { etag: string };
  expect((await call("PUT", "/devices/a", named)).status).toBe(409);
  expect((await call("PATCH", "/devices/a", { enabled: false }, { "if-match": etag })).body).toMatchObject({
    ...named,
    enabled: false,
  });
  expect((await call("PATCH", "/devices/a", {}, { "if-match": etag })).headers["x-ms-error-code"]).toBe(
    "PreconditionFailed",
  );
  expect((await call("PUT", "/apiTokens/a", { roles: [] })).body).toHaveProperty("token");
  expect((await call("GET", "/apiTokens/a")).body).not.toHaveProperty("token");
  expect((await call("GET", "/dashboards?api-version=2022-07-31")).status).toBe(400);
});

test("Device Update's stable version cannot make a group", async () => {
  expect((await updates(await simulatorForTest())("PUT", "/management/groups/g", {})).status).toBe(405);
});

test("twins follow their model, and a relationship holds on to both of its twins", async () => {
  const call = twins(await simulatorForTest());
  const contents = [
    { "@type": "Property", name: "size", schema: "integer" },
    { "@type": "Relationship", name: "near" },
  ];
  const $metadata = { $model: "dtmi:room;1" };
  expect(await call("PUT", "/digitaltwins/a", { $metadata })).toMatchObject(refusal(400, "ValidationFailed"));
  await call("POST", "/models", [
    { "@id": "dtmi:room;1", "@type": "Interface", "@context": "dtmi:dtdl:context;2", contents },
  ]);
  expect(await call("PUT", "/digitaltwins/a", { $metadata, size: "big" })).toMatchObject(
    refusal(400, "ValidationFailed"),
  );
  await call("PUT", "/digitaltwins/a", { $metadata });
  expect(await call("PATCH", "/digitaltwins/a", [{ op: "replace", path: "/size", value: 1 }])).toMatchObject(
    refusal(400, "JsonPatchInvalid"),
  );
  const link = { $targetId: "b", $relationshipName: "near" };
  expect(await call("PUT", "/digitaltwins/a/relationships/r", link)).toMatchObject(refusal(404, "TargetTwinNotFound"));
  await call("PUT", "/digitaltwins/b", { $metadata });
  await call("PUT", "/digitaltwins/a/relationships/r", link);
  for (const id of ["a", "b"])
    expect(await call("DELETE", `/digitaltwins/${id}`)).toMatchObject(refusal(400, "RelationshipsNotDeleted"));
  await call("DELETE", "/digitaltwins/a/relationships/r");
  await call("DELETE", "/digitaltwins/b");
  expect((await call("POST", "/query", { query: "SELECT * FROM digitaltwins" })).body.value).toMatchObject([
    { $dtId: "a" },
  ]);
});

describe("Foundry", () => {
  test("only a changed definition makes a version, and listings page by id", async () => {
    const call = foundry(await simulatorForTest());
    const definition = { kind: "prompt", model: "gpt", instructions: "A" };
    for (const name of ["billing", "support"]) await call("POST", "/agents", { name, definition });
    expect((await call("POST", "/agents/billing", { definition })).body.versions).toMatchObject({
      latest: { version: "1" },
    });
    await call("POST", "/agents/billing", { definition: { ...definition, instructions: "B" } });
    expect((await call("GET", "/agents?limit=1")).body).toMatchObject({ last_id: "support", has_more: true });
    expect((await call("GET", "/agents?after=support")).body).toMatchObject({
      data: [{ versions: { latest: { version: "2", definition: { instructions: "B" } } } }],
      has_more: false,
    });
    expect((await call("PUT", "/agents/billing", { definition })).status).toBe(405);
    await call("DELETE", "/agents/billing");
    expect(await call("GET", "/agents/billing")).toMatchObject(refusal(404, "not_found"));
  });

  test("a hosted agent needs its preview header and takes time", async () => {
    const simulator = await simulatorForTest();
    const call = foundry(simulator);
    const body = { definition: { kind: "hosted", cpu: "1", memory: "2Gi" } };
    expect((await call("POST", "/agents/a/versions", body)).status).toBe(400);
    expect(
      (await call("POST", "/agents/a/versions", body, { "foundry-features": "HostedAgents=V1Preview" })).body.status,
    ).toBe("creating");
    simulator.advance(LONG);
    expect((await call("GET", "/agents/a/versions/1")).body.status).toBe("active");
  });
});
