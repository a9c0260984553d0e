// The child process behind an `Instance`: one worker, which runs what the host sends it.
import { setImmediate as nextTurn } from "node:timers/promises";
import { setHold } from "./hold.ts";
import type { InstanceReport, InstanceRequest } from "./instance.ts";
import { loadApp, type LoadedApp } from "./worker.ts";

function report(message: InstanceReport, then?: () => void): void {
  process.send?.(message, () => then?.());
}

async function carryOut(app: LoadedApp, request: InstanceRequest): Promise<void> {
  if (request.kind === "terminate") {
    await app.terminate();
    // Lets the invocations that the app has just ended say so.
    await nextTurn();
    report({ kind: "terminated" }, () => process.exit(0));
    return;
  }
  const { id, name, data, triggerMetadata, onHold } = request;
  setHold(onHold);
  try {
    const answer = await app.functions.find((target) => target.name === name)?.invoke(data, triggerMetadata);
    report({ kind: "returned", id, answer });
  } catch {
    report({ kind: "threw", id });
  }
}

async function start(): Promise<void> {
  const app = await loadApp(process.argv[2] ?? "", (...entry) => report({ kind: "log", entry }));
  await app.start();
  process.on("message", (request: InstanceRequest) => void carryOut(app, request));
  report({ kind: "started" });
}

process.once("disconnect", () => process.exit(1));
void start();
