// A function app that reports what the host gives it.
import { channel } from "node:diagnostics_channel";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { app, type HttpHandler } from "@azure/functions";
import { QueueClient } from "@azure/storage-queue";

const echo: HttpHandler = async (request, context) => ({
  jsonBody: {
    function: context.functionName,
    params: request.params,
    query: Object.fromEntries(request.query),
    user: request.user,
    headers: Object.fromEntries(request.headers),
    body: await request.text(),
  },
});
app.http("rest", { route: "items/{*rest}", handler: echo });
app.http("item", { route: "items/{id}/{part?}", handler: echo });
app.http("newest", { route: "items/newest", methods: ["GET"], handler: echo });
app.http("guarded", { authLevel: "function", handler: echo });
app.http("broken", {
  handler: () => Promise.reject(Object.assign(new Error("out of order"), { request: "Bearer canary" })),
});
app.http("send", {
  async handler(request) {
    const delaySeconds = Number(request.query.get("delay"));
    const queue = new QueueClient(process.env.STORAGE!, "jobs");
    await queue.sendMessage(await request.text(), { visibilityTimeout: delaySeconds });
    channel("trimtab:queue-send").publish({ queue: "jobs", delaySeconds });
    return { status: 204 };
  },
});

let running = 0;
app.storageQueue("job", {
  queueName: "%JOB_QUEUE%",
  connection: "STORAGE",
  async handler(message: any, context) {
    context.log(
      JSON.stringify({ event: "job", payload: message, metadata: context.triggerMetadata, running: ++running }),
    );
    try {
      if (message.fail) throw new Error("the job failed");
      if (message.hold) await once(process.setMaxListeners(0), message.hold);
      if (message.hold === "SIGTERM") await sleep(50);
    } finally {
      running--;
    }
    context.log(JSON.stringify({ event: "job.done" }));
  },
});
app.storageQueue("poisoned", {
  queueName: "jobs-poison",
  connection: "STORAGE",
  handler: (payload, context) => context.log(JSON.stringify({ event: "poison", payload })),
});
app.timer("tick", {
  schedule: "%SCHEDULE%",
  handler: (timer, context) => context.log(JSON.stringify({ event: "tick", timer })),
});

app.hook.appStart(({ hookData }) => void (hookData.from = "appStart"));
app.hook.appTerminate(({ hookData }) => console.log(JSON.stringify({ event: "terminate", ...hookData })));
app.hook.preInvocation(({ hookData }) => void (hookData.from = "preInvocation"));
app.hook.postInvocation(({ hookData, invocationContext, error }) =>
  invocationContext.log(JSON.stringify({ event: "after", failed: Boolean(error), ...hookData })),
);
