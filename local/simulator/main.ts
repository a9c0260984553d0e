import { once } from "node:events";
import { commandsOf, serveControl } from "./control.ts";
import { startSimulator, type SimulatorOptions } from "./simulator.ts";

// Takes the options as one JSON argument, and prints `{environment, controlUrl}` as one line once it is listening.
const simulator = await startSimulator(JSON.parse(process.argv[2] ?? "{}") as SimulatorOptions);
const stopping = new AbortController();
const stop = (): void => {
  stopping.abort();
};
// `disconnect` comes when a parent that holds an IPC channel dies.
for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.on(event, stop);

const control = await serveControl(commandsOf(simulator, stop));
process.stdout.write(`${JSON.stringify({ environment: simulator.environment, controlUrl: control.url })}\n`);

if (!stopping.signal.aborted) await once(stopping.signal, "abort");
control.close();
await simulator.close();
if (process.connected) process.disconnect();
