// How a function is bound to a queue.
import { app, type InvocationContext } from "@azure/functions";
import type { QueueName } from "../shared/core/names.ts";
import { ownMessage, postpone, type Resend } from "../shared/engine/commands/postponing.ts";
import { handlePoisonedSignal, handleSignal } from "../shared/engine/commands/signals.ts";
import type { Parts } from "../shared/engine/parts.ts";
import { worker } from "./app.ts";

interface QueueHandler {
  handle(parts: Parts, message: unknown, context: InvocationContext): Promise<void>;
  /** How the message goes back to wait while the engine cannot start. Undefined leaves it to the host. */
  resend(message: unknown, context: InvocationContext): Resend | undefined;
}

export function onQueue(name: string, queueName: string, handler: QueueHandler): void {
  app.storageQueue(name, {
    queueName,
    connection: "TRIMTAB_STORAGE",
    async handler(message, context) {
      let parts: Parts;
      try {
        parts = await worker.engine();
      } catch (error) {
        const resend = handler.resend(message, context);
        if (resend === undefined) throw error;
        return postpone(worker, resend, error);
      }
      return handler.handle(parts, message, context);
    },
  });
}

/**
 * Binds a function to one of the engine's own queues, and a second to the poison queue that the host keeps for it.
 * A signal only names an actor to wake. What is to be done is in that actor's stored state.
 */
export function onSignals({ name, queue }: { name: string; queue: QueueName }): void {
  const resend = (message: unknown): Resend | undefined => ownMessage(queue, message);
  onQueue(name, queue, { handle: (parts, message) => handleSignal(parts, queue, message), resend });
  onQueue(`${name}-poison`, `${queue}-poison`, {
    handle: (parts, message) => handlePoisonedSignal(parts, queue, message),
    resend,
  });
}
