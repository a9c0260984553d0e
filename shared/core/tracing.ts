import { context, propagation, SpanStatusCode, trace, type Attributes } from "@opentelemetry/api";

/** The W3C `traceparent` of the work in hand. It is stored with a run, so that its trace survives queue hops. */
export function currentTrace(): string | undefined {
  const carrier: { traceparent?: string } = {};
  propagation.inject(context.active(), carrier);
  return carrier.traceparent;
}

/** Marks a failure without its message, which a service may have put a secret in. */
export function traced<T>(
  name: string,
  traceparent: string | undefined,
  attributes: Attributes,
  work: () => Promise<T>,
): Promise<T> {
  if (traceparent === undefined) return work();
  const parent = propagation.extract(context.active(), { traceparent });
  return trace.getTracer("trimtab").startActiveSpan(name, { attributes }, parent, async (span) => {
    try {
      return await work();
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      span.end();
    }
  });
}
