// The parts of host.json that the local host follows, with the real host's defaults.
import { readFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";

export interface QueueTriggerSettings {
  batchSize: number;
  newBatchThreshold: number;
  maxDequeueCount: number;
  maxPollingMs: number;
  retryDelaySeconds: number;
  base64: boolean;
}

interface HostJson {
  extensions?: {
    http?: { routePrefix?: string };
    queues?: {
      batchSize?: number;
      newBatchThreshold?: number;
      maxDequeueCount?: number;
      maxPollingInterval?: string;
      visibilityTimeout?: string;
      messageEncoding?: string;
    };
  };
}

export async function readHostJson(appFolder: string): Promise<{ routePrefix: string; queues: QueueTriggerSettings }> {
  const { extensions } = JSON.parse(await readFile(join(appFolder, "host.json"), "utf8")) as HostJson;
  const given = extensions?.queues ?? {};
  const batchSize = given.batchSize ?? 16;
  const queues = {
    batchSize,
    newBatchThreshold: given.newBatchThreshold ?? Math.floor(batchSize / 2) * availableParallelism(),
    maxDequeueCount: given.maxDequeueCount ?? 5,
    maxPollingMs: seconds(given.maxPollingInterval ?? "00:01:00") * 1000,
    retryDelaySeconds: Math.floor(seconds(given.visibilityTimeout ?? "00:00:00")),
    base64: given.messageEncoding?.toLowerCase() !== "none",
  };
  if (batchSize < 1 || batchSize > 32) throw new Error("host.json: batchSize must be from 1 to 32");
  if (queues.maxPollingMs < 100) throw new Error("host.json: maxPollingInterval must be at least 00:00:00.100");
  return { routePrefix: extensions?.http?.routePrefix ?? "api", queues };
}

function seconds(timeSpan: string): number {
  if (!/^\d\d:\d\d:\d\d(\.\d+)?$/.test(timeSpan)) throw new Error(`host.json: ${timeSpan} is not of the form hh:mm:ss`);
  return timeSpan.split(":").reduce((total, part) => total * 60 + Number(part), 0);
}

/** Replaces each `%NAME%` with that setting, as the host does in queue names and schedules. */
export function withSettings(text: string): string {
  return text.replace(/%([^%]+)%/g, (_, name: string) => {
    const value = process.env[name];
    if (!value) throw new Error(`The setting ${name} is not set.`);
    return value;
  });
}
