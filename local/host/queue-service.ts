import { QueueServiceClient } from "@azure/storage-queue";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
const retryOptions = { maxTries: 3, retryDelayInMs: 200, maxRetryDelayInMs: 1000 };

/** Reads a trigger's `connection`: a connection string, or the identity-based settings under that prefix. */
export async function connectQueues(connection: string): Promise<QueueServiceClient> {
  // The SDK would send even loopback traffic to HTTPS_PROXY.
  process.env.NO_PROXY = [process.env.NO_PROXY ?? process.env.no_proxy ?? [], LOOPBACK].flat().join();

  const connectionString = process.env[connection];
  if (connectionString) return fromConnectionString(connection, connectionString);
  const url = process.env[`${connection}__queueServiceUri`];
  if (!url) throw new Error(`Neither ${connection} nor ${connection}__queueServiceUri is set.`);
  const { DefaultAzureCredential } = await import("@azure/identity");
  const credential = new DefaultAzureCredential({ managedIdentityClientId: process.env[`${connection}__clientId`] });
  return new QueueServiceClient(url, credential, { retryOptions });
}

export function isOnThisMachine(connection: string, connectionString: string): boolean {
  return LOOPBACK.includes(new URL(fromConnectionString(connection, connectionString).url).hostname);
}

function fromConnectionString(connection: string, connectionString: string): QueueServiceClient {
  try {
    return QueueServiceClient.fromConnectionString(connectionString, { retryOptions });
  } catch {
    // The SDK's error can quote the string, key and all.
    throw new Error(`${connection} is not a storage connection string.`);
  }
}
