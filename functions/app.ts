// The process's one worker, which every function shares.
import { AsyncLocalStorage } from "node:async_hooks";
import { app, type InvocationContext } from "@azure/functions";
import { Worker } from "../shared/worker.ts";

const invocation = new AsyncLocalStorage<InvocationContext>();

// Logs go through the invocation's own logger, so that the host can tie each line to its function and trace.
export const worker = new Worker(process.env, (level, line) => {
  const logger = invocation.getStore() ?? console;
  logger[level](line);
});

app.hook.preInvocation((hook) => {
  const handler = hook.functionHandler;
  hook.functionHandler = (input, context): unknown => invocation.run(context, () => handler(input, context) as unknown);
});
