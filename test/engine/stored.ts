// Everything that a deployment has put in storage, as anyone with access to the account would see it.
import { TableClient } from "@azure/data-tables";
import { QueueServiceClient } from "@azure/storage-queue";
import { TABLES } from "../../shared/core/names.ts";

export const tableOf = (storage: string, name: string) =>
  TableClient.fromConnectionString(storage, name, { allowInsecureConnection: true });

export async function storedRows(storage: string) {
  const tables: Record<string, Record<string, any>[]> = {};
  for (const name of Object.values(TABLES)) {
    tables[name] = [];
    for await (const row of tableOf(storage, name).listEntities()) tables[name].push(row);
  }
  return tables;
}

/** Visible messages only. */
export async function storedMessages(storage: string) {
  const service = QueueServiceClient.fromConnectionString(storage);
  const queues: Record<string, string[]> = {};
  for await (const { name } of service.listQueues()) {
    const { peekedMessageItems } = await service.getQueueClient(name).peekMessages({ numberOfMessages: 32 });
    queues[name] = peekedMessageItems.map(({ messageText }) => messageText);
  }
  return queues;
}
