import type { TokenCredential } from "@azure/core-auth";
import type { JsonObject } from "../shared/core/json.ts";
import { QUEUES } from "../shared/core/names.ts";

const LARGEST_MESSAGE_BYTES = 64 * 1024;

export type ResourceMessage = {
  stack: string;
  key: string;
  request_id?: string;
  /** Orders requests for one key; the highest wins. */
  sequence?: number;
  allow_data_loss?: string[];
} & ({ action: "apply"; resource: JsonObject } | { action: "delete" });

/** The deployment's storage account. */
export type QueueAccount = { connectionString: string } | { queueServiceUri: string; credential: TokenCredential };

/** Sends a message to `trimtab-requests`. Returns its request id, for `TrimtabClient.waitForRequest`. */
export async function enqueue(account: QueueAccount, message: ResourceMessage): Promise<string> {
  const requestId = message.request_id ?? crypto.randomUUID();
  // Queues travel as XML, which cannot hold every character that JSON can.
  const text = Buffer.from(JSON.stringify({ ...message, request_id: requestId })).toString("base64");
  if (text.length > LARGEST_MESSAGE_BYTES) {
    throw new Error("The message is over the 48 KiB that the queue takes. Send it with TrimtabClient.request.");
  }
  const { QueueServiceClient } = await import("@azure/storage-queue");
  const service =
    "connectionString" in account
      ? QueueServiceClient.fromConnectionString(account.connectionString)
      : new QueueServiceClient(account.queueServiceUri, account.credential);
  await service.getQueueClient(QUEUES.requests).sendMessage(text);
  return requestId;
}
