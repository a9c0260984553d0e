// Posts events to TRIMTAB_WEBHOOK_URL.
import { QUEUES } from "../shared/core/names.ts";
import { ownMessage } from "../shared/engine/commands/postponing.ts";
import { deliverWebhook } from "../shared/engine/commands/webhook.ts";
import { onQueue } from "./queue-triggers.ts";

onQueue("webhook", QUEUES.webhook, {
  handle: deliverWebhook,
  resend: (message) => ownMessage(QUEUES.webhook, message),
});
