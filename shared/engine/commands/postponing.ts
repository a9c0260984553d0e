// A message that must wait for storage or for the operator is sent again. Left to the host, it would be poisoned after
// ten deliveries.
import type { Log } from "../../core/log.ts";
import type { QueueName } from "../../core/names.ts";
import { messageOf } from "../../core/problems.ts";
import { SECOND } from "../../core/time.ts";
import type { Queues } from "../../storage/queues.ts";
import { StorageError } from "../../storage/table.ts";

const STORAGE_RETRY = 2 * SECOND;
const OPERATOR_RETRY = 10 * SECOND;

/** A message as it is to be sent again, and where to. */
export interface Resend {
  queue: QueueName;
  message: object;
}

export async function postpone(
  { queues, log }: { queues: Queues; log: Log },
  { queue, message }: Resend,
  cause: unknown,
): Promise<void> {
  const isStorage = cause instanceof StorageError;
  log(isStorage ? "warn" : "error", "message.postponed", { queue, error: messageOf(cause) });
  await queues.send(queue, message, isStorage ? STORAGE_RETRY : OPERATOR_RETRY);
}

/** Undefined for a message that Trimtab did not write, which waiting will not mend. */
export function ownMessage(queue: QueueName, message: unknown): Resend | undefined {
  const isOwn = typeof (message as { format?: unknown } | null)?.format === "number";
  return isOwn ? { queue, message: message as object } : undefined;
}
