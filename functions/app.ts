// What the triggers share: the process's one worker, and the two ways of registering with the host.
import { AsyncLocalStorage } from "node:async_hooks";
import { app, type InvocationContext } from "@azure/functions";
import type { Route } from "../shared/api/http.ts";
import { serveRoute } from "../shared/api/serve-route.ts";
import type { QueueName } from "../shared/core/names.ts";
import { ownMessage, postpone, type Resend } from "../shared/engine/commands/postponing.ts";
import { handlePoisonedSignal, handleSignal } from "../shared/engine/commands/signals.ts";
import type { Parts } from "../shared/engine/parts.ts";
import { Worker } from "../shared/worker.ts";

const invocation = new AsyncLocalStorage<InvocationContext>();

// Through the invocation's own logger, so that the host can tie each line to its function and trace.
export const worker = new Worker(process.env, (level, line) => (invocation.getStore() ?? console)[level](line));

app.hook.preInvocation((hook) => {
  const handler = hook.functionHandler;
  hook.functionHandler = (input, context): unknown => invocation.run(context, () => handler(input, context) as unknown);
});

/** Anonymous to the host, because Trimtab checks keys itself: the host's own cannot tell a reader from an operator. */
export function onHttp(routes: Record<string, Route>): void {
  for (const [name, route] of Object.entries(routes)) {
    app.http(name, {
      route: route.path,
      methods: [route.method],
      authLevel: "anonymous",
      handler: (request) => serveRoute(worker, route, request),
    });
  }
}

interface QueueHandler {
  handle(engine: Parts, message: unknown, context: InvocationContext): Promise<void>;
  /** How the message goes back to wait while the engine cannot start. Undefined leaves it to the host. */
  resend(message: unknown, context: InvocationContext): Resend | undefined;
}

export function onQueue(name: string, queueName: string, handler: QueueHandler): void {
  app.storageQueue(name, {
    queueName,
    connection: "TRIMTAB_STORAGE",
    async handler(message, context) {
      let engine: Parts;
      try {
        engine = await worker.engine();
      } catch (error) {
        const resend = handler.resend(message, context);
        if (resend === undefined) throw error;
        return postpone(worker, resend, error);
      }
      return handler.handle(engine, message, context);
    },
  });
}

/** A phase's queue, and the poison queue that the host keeps for it. */
export function onSignals(name: string, queue: QueueName): void {
  const resend = (message: unknown): Resend | undefined => ownMessage(queue, message);
  onQueue(name, queue, { handle: (engine, message) => handleSignal(engine, queue, message), resend });
  onQueue(`${name}-poison`, `${queue}-poison`, {
    handle: (engine, message) => handlePoisonedSignal(engine, queue, message),
    resend,
  });
}
