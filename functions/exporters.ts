import { ManagedIdentityCredential } from "@azure/identity";
import { AzureMonitorTraceExporter } from "@azure/monitor-opentelemetry-exporter";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider, type SpanExporter } from "@opentelemetry/sdk-trace-node";

/** Exports spans to Application Insights, an OTLP collector or both. Answers a function that sends the last ones. */
export function startTracing(environment: NodeJS.ProcessEnv): () => Promise<void> {
  const exporters: SpanExporter[] = [];
  if (environment.APPLICATIONINSIGHTS_CONNECTION_STRING) exporters.push(applicationInsights(environment));
  if (environment.OTEL_EXPORTER_OTLP_ENDPOINT) exporters.push(new OTLPTraceExporter());

  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({
      "service.name": environment.OTEL_SERVICE_NAME ?? environment.WEBSITE_SITE_NAME ?? "trimtab",
    }),
    spanProcessors: exporters.map((exporter) => new BatchSpanProcessor(exporter)),
  });
  provider.register();
  // A collector that is away must not turn a clean shutdown into a failure.
  return () => provider.shutdown().catch(() => undefined);
}

function applicationInsights(environment: NodeJS.ProcessEnv): SpanExporter {
  // Otherwise the exporter probes the metadata service and reports on itself to Microsoft.
  process.env.APPLICATION_INSIGHTS_NO_STATSBEAT = "true";
  const authentication = environment.APPLICATIONINSIGHTS_AUTHENTICATION_STRING;
  const clientId = /ClientId=([^;]+)/i.exec(authentication ?? "")?.[1];
  return new AzureMonitorTraceExporter({
    connectionString: environment.APPLICATIONINSIGHTS_CONNECTION_STRING,
    credential: authentication ? new ManagedIdentityCredential({ clientId }) : undefined,
    disableOfflineStorage: true,
  });
}
