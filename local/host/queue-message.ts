// What a queue-triggered function is given for one message.
import type { DequeuedMessageItem } from "@azure/storage-queue";
import type { TypedData } from "./worker.ts";

/** Undefined if the text is not in the configured encoding. */
export function decode(text: string, base64: boolean): string | undefined {
  if (!base64) return text;
  try {
    return Buffer.from(atob(text), "latin1").toString();
  } catch {
    return undefined;
  }
}

export function triggerMetadata(message: DequeuedMessageItem, text: string): Record<string, TypedData> {
  const entries: [string, unknown][] = [
    ["QueueTrigger", text],
    ["DequeueCount", message.dequeueCount],
    ["Id", message.messageId],
    ["PopReceipt", message.popReceipt],
    ["InsertionTime", message.insertedOn],
    ["ExpirationTime", message.expiresOn],
    ["NextVisibleTime", message.nextVisibleOn],
    // The real host copies a payload's members over the metadata, whatever their letter case.
    ...payloadMembers(text).filter(([, value]) => value !== null && !Array.isArray(value)),
  ];
  const byName = new Map<string, [string, TypedData]>();
  for (const [name, value] of entries) {
    const data = typeof value === "string" ? { string: value } : { json: JSON.stringify(value) };
    byName.set(name.toLowerCase(), [byName.get(name.toLowerCase())?.[0] ?? name, data]);
  }
  return Object.fromEntries(byName.values());
}

function payloadMembers(text: string): [string, unknown][] {
  try {
    return text.trimStart().startsWith("{") ? Object.entries(JSON.parse(text) as object) : [];
  } catch {
    return [];
  }
}
