import { QUEUES } from "../shared/core/names.ts";
import { deliverWebhook } from "../shared/engine/webhook.ts";
import { onQueue } from "./app.ts";

onQueue("webhook", QUEUES.webhook, deliverWebhook);
