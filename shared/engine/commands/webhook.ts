import { createHttpHeaders, createPipelineRequest } from "@azure/core-rest-pipeline";
import { QUEUES } from "../../core/names.ts";
import { requireResolved } from "../../core/settings.ts";
import { HOUR, SECOND } from "../../core/time.ts";
import { checkFormat } from "../../storage/format.ts";
import type { Needs } from "../parts.ts";
import { ownMessage, postpone } from "./postponing.ts";

/** With the waits doubling from a second up to an hour, about a day. */
const MOST_TRIES = 35;

export async function deliverWebhook(
  parts: Needs<"settings" | "httpClient" | "queues" | "log">,
  message: unknown,
): Promise<void> {
  const { settings, httpClient, queues, log } = parts;
  const { format, event, tries } = message as { format: unknown; event: { id: string }; tries: number };
  try {
    checkFormat(format, "A webhook message");
    requireResolved(settings, ["TRIMTAB_WEBHOOK_URL"]);
  } catch (error) {
    const resend = ownMessage(QUEUES.webhook, message);
    if (resend === undefined) throw error;
    return postpone(parts, resend, error);
  }
  const url = settings.TRIMTAB_WEBHOOK_URL;
  if (url === undefined) return;
  const headers = createHttpHeaders({ "content-type": "application/cloudevents+json; charset=utf-8" });
  const body = JSON.stringify(event);
  const request = createPipelineRequest({
    url,
    method: "POST",
    headers,
    body,
    timeout: 10 * SECOND,
    allowInsecureConnection: true,
  });
  // The error is dropped, since it names the URL, which is often the webhook's only secret.
  const status = await httpClient.sendRequest(request).then(
    (answer) => answer.status,
    () => 0,
  );
  if (status >= 200 && status < 300) return;
  const last = tries + 1 >= MOST_TRIES;
  log(last ? "error" : "warn", "webhook.failed", { id: event.id, status, tries: tries + 1, last });
  if (!last)
    await queues.send(QUEUES.webhook, { format, event, tries: tries + 1 }, Math.min(2 ** tries * SECOND, HOUR));
}
