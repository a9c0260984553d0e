// Turns tracing on, if there is somewhere to send it.
import { app } from "@azure/functions";
import { context, propagation } from "@opentelemetry/api";
import type * as exporters from "./exporters.ts";

const { APPLICATIONINSIGHTS_CONNECTION_STRING, OTEL_EXPORTER_OTLP_ENDPOINT } = process.env;

if (APPLICATIONINSIGHTS_CONNECTION_STRING || OTEL_EXPORTER_OTLP_ENDPOINT) {
  // A bundle of its own, which a local command does not pay to load.
  const { startTracing } = (await import(new URL("exporters.js", import.meta.url).href)) as typeof exporters;
  app.hook.appTerminate(startTracing(process.env));

  // The host has a span for each invocation, and exports the logs. The app's spans go under its span.
  app.hook.preInvocation((hook) => {
    const { traceParent: traceparent, traceState: tracestate } = hook.invocationContext.traceContext ?? {};
    const parent = propagation.extract(context.active(), { traceparent, tracestate });
    hook.functionHandler = context.bind(parent, hook.functionHandler);
  });
}
