import { channel } from "node:diagnostics_channel";
import type { QueueServiceClient } from "@azure/storage-queue";
import { QUEUES, type QueueName } from "../core/names.ts";
import { DAY, SECOND } from "../core/time.ts";
import { asStorageError } from "./table.ts";

export interface Queues {
  ensure(): Promise<void>;
  /** Delays are rounded up to whole seconds. One beyond the service's limit comes early. */
  send(queue: QueueName, message: object, delayMs?: number): Promise<void>;
  /** Hidden messages count too. The service may answer too high, but never too low. */
  length(queue: QueueName): Promise<number>;
}

const LONGEST_DELAY = 6 * DAY;
const sends = channel("trimtab:queue-send");

export function azureQueues(service: QueueServiceClient): Queues {
  const clients = new Map(Object.values(QUEUES).map((name) => [name, service.getQueueClient(name)]));
  return {
    async ensure() {
      await Promise.all([...clients.values()].map((client) => client.createIfNotExists())).catch(asStorageError);
    },

    async send(queue, message, delayMs = 0) {
      const delaySeconds = Math.ceil(Math.min(Math.max(delayMs, 0), LONGEST_DELAY) / SECOND);
      // Work never expires. Events keep the default of seven days, since nobody may be reading them.
      const messageTimeToLive = queue === QUEUES.events ? undefined : -1;
      // JSON leaves these two as they are, and XML, which carries the message, has no spelling for them.
      const text = JSON.stringify(message).replace(/[\ufffe\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);
      await clients
        .get(queue)
        ?.sendMessage(text, { visibilityTimeout: delaySeconds, messageTimeToLive })
        .catch(asStorageError);
      sends.publish({ queue, delaySeconds });
    },

    async length(queue) {
      const properties = await clients.get(queue)?.getProperties().catch(asStorageError);
      return properties?.approximateMessagesCount ?? 0;
    },
  };
}
