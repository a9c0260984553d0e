import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { controlAt, type Control } from "./control-client.ts";
import type { SimulatorEnvironment, SimulatorOptions } from "./simulator.ts";

export interface SimulatorProcess extends Control {
  environment: SimulatorEnvironment;
  controlUrl: string;
  /** Stops the process and waits until it has saved its contents. */
  close(): Promise<void>;
}

/** Runs the simulator from source in a process of its own, which ends when this one does. */
export async function spawnSimulator(options: SimulatorOptions = {}): Promise<SimulatorProcess> {
  const loader = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
  const main = fileURLToPath(new URL("main.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", loader, main, JSON.stringify(options)], {
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout as NodeJS.ReadableStream)) {
    const started = JSON.parse(line) as Pick<SimulatorProcess, "environment" | "controlUrl">;
    return {
      ...controlAt(started.controlUrl),
      ...started,
      async close() {
        if (child.connected) child.disconnect();
        await exited;
      },
    };
  }
  throw new Error("The simulator ended before it was listening.");
}
