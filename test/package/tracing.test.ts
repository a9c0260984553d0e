import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../local/simulator/simulator.ts";
import { startDeployment } from "../support/deployment.ts";

test("a run's spans share one trace across the queues, and reach a collector and Application Insights", async () => {
  const spans: any[] = [];
  const collector = createServer((request, response) => {
    void json(request).then((body: any) => {
      spans.push(
        ...body.resourceSpans.flatMap(({ scopeSpans }: any) => scopeSpans.flatMap((scope: any) => scope.spans)),
      );
      response.end("{}");
    });
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void collector.close());

  const simulator = await startSimulator();
  onTestFinished(() => simulator.close());
  const ingested: { authorization?: string; items: any[] }[] = [];
  simulator.mount("ingestion.test", ({ headers, body }) => {
    ingested.push({ authorization: headers.authorization, items: body as any[] });
    return { status: 200, body: {} };
  });
  const ingestion = `https://${await simulator.listenAs("ingestion.test")}`;

  const deployment = await startDeployment({
    simulator,
    settings: {
      TRIMTAB_RUN_THROUGH_SECONDS: "0",
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
      APPLICATIONINSIGHTS_CONNECTION_STRING: `InstrumentationKey=${crypto.randomUUID()};IngestionEndpoint=${ingestion}`,
      APPLICATIONINSIGHTS_AUTHENTICATION_STRING: "ClientId=trimtab;Authorization=AAD",
      NODE_EXTRA_CA_CERTS: simulator.environment.TRIMTAB_CA_FILE,
    },
  });
  onTestFinished(() => deployment.stop());
  const secret = {
    type: "Microsoft.KeyVault/vaults/secrets@7.4",
    parent_id: "traced.vault.azure.net",
    name: "password",
    sensitive_body: { value: "canary-in-a-span" },
  };
  expect(await deployment.apply({ stack: "traced", resources: { secret } })).toMatchObject({ status: "succeeded" });
  expect(await deployment.kill("SIGTERM")).toBe(0);

  expect(spans.map(({ name }) => name)).toEqual(expect.arrayContaining(["trimtab apply", "trimtab put"]));
  const traces = new Set(spans.map(({ traceId }) => traceId));
  expect(traces.size).toBe(1);
  expect(ingested[0]?.authorization).toMatch(/^Bearer ./);
  expect(new Set(ingested.flatMap(({ items }) => items.flatMap(({ tags }) => tags["ai.operation.id"] ?? [])))).toEqual(
    traces,
  );
  expect(JSON.stringify([spans, ingested])).not.toContain("canary-in-a-span");
});
