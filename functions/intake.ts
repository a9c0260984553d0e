// Resource messages from users.
import type { InvocationContext } from "@azure/functions";
import { QUEUES } from "../shared/core/names.ts";
import { takePoisonedRequest, takeRequest, type Delivery } from "../shared/engine/intake.ts";
import { invoke } from "../shared/engine/signals.ts";
import { onQueue } from "./app.ts";

function deliveryOf(content: unknown, { triggerMetadata }: InvocationContext): Delivery {
  const { id, insertionTime } = triggerMetadata ?? {};
  return { content, messageId: String(id), insertedAt: Date.parse(String(insertionTime)) };
}

onQueue("intake", QUEUES.requests, (engine, content, context) =>
  invoke(engine, QUEUES.requests, (invocation) => takeRequest(engine, deliveryOf(content, context), invocation)),
);

onQueue("intake-poison", `${QUEUES.requests}-poison`, (engine, content, context) =>
  takePoisonedRequest(engine, deliveryOf(content, context)),
);
