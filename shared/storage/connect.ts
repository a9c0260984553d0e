import type { TokenCredential } from "@azure/core-auth";
import type { HttpClient } from "@azure/core-rest-pipeline";
import { TableClient } from "@azure/data-tables";
import { QueueServiceClient } from "@azure/storage-queue";
import { TABLES } from "../core/names.ts";
import { SettingsError, type Settings } from "../core/settings.ts";
import { azureQueues, type Queues } from "./queues.ts";
import { Table } from "./table.ts";

export interface Storage {
  state: Table;
  records: Table;
  directory: Table;
  queues: Queues;
}

const RETRY = { retryDelayInMs: 200, maxRetryDelayInMs: 2000 };

/** `credential` is used with the identity-based settings only. */
export function connectStorage(settings: Settings, credential: TokenCredential, httpClient: HttpClient): Storage {
  const { TRIMTAB_STORAGE: connection } = settings;
  const { TRIMTAB_STORAGE__tableServiceUri: tableUri, TRIMTAB_STORAGE__queueServiceUri: queueUri } = settings;
  // Only a connection string, which names its protocol, can ask for plain HTTP.
  const tableOptions = { httpClient, retryOptions: RETRY, allowInsecureConnection: connection !== undefined };
  const queueOptions = { retryOptions: RETRY };

  const assemble = (tableClient: (name: string) => TableClient, service: QueueServiceClient): Storage => ({
    state: new Table(tableClient(TABLES.state)),
    records: new Table(tableClient(TABLES.records)),
    directory: new Table(tableClient(TABLES.directory)),
    queues: azureQueues(service),
  });

  if (connection !== undefined) {
    return assemble(
      (name) => TableClient.fromConnectionString(connection, name, tableOptions),
      QueueServiceClient.fromConnectionString(connection, queueOptions),
    );
  }
  if (tableUri === undefined || queueUri === undefined) {
    throw new SettingsError(
      "Set TRIMTAB_STORAGE to a connection string, or both TRIMTAB_STORAGE__queueServiceUri and TRIMTAB_STORAGE__tableServiceUri.",
    );
  }
  return assemble(
    (name) => new TableClient(tableUri, name, credential, tableOptions),
    new QueueServiceClient(queueUri, credential, queueOptions),
  );
}
