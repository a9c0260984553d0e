// Resource messages from users.
import type { InvocationContext } from "@azure/functions";
import { QUEUES } from "../shared/core/names.ts";
import { inEnvelope, type Delivery } from "../shared/engine/commands/delivery.ts";
import { takeRequest } from "../shared/engine/commands/intake.ts";
import { invoke } from "../shared/engine/commands/signals.ts";
import { onQueue } from "./queue-triggers.ts";

function onRequests(name: string, queueName: string, mark?: Pick<Delivery, "poisoned">): void {
  function deliveryOf(content: unknown, { triggerMetadata }: InvocationContext): Delivery {
    const { id, insertionTime } = triggerMetadata ?? {};
    return { content, messageId: String(id), insertedAt: Date.parse(String(insertionTime)), ...mark };
  }

  onQueue(name, queueName, {
    handle: (parts, content, context) =>
      invoke(parts, QUEUES.requests, (invocation) => takeRequest(parts, deliveryOf(content, context), invocation)),
    resend: (content, context) => inEnvelope(deliveryOf(content, context)),
  });
}

onRequests("intake", QUEUES.requests);
onRequests("intake-poison", `${QUEUES.requests}-poison`, { poisoned: true });
