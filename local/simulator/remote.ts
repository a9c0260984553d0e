import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Commands } from "./control.ts";
import type { SimulatorEnvironment, SimulatorOptions } from "./simulator.ts";

export type Control = {
  [Name in keyof Commands]: (...given: Parameters<Commands[Name]>) => Promise<Awaited<ReturnType<Commands[Name]>>>;
};

export interface SimulatorProcess extends Control {
  environment: SimulatorEnvironment;
  controlUrl: string;
  /** Stops the process and waits until it has saved its contents. */
  close(): Promise<void>;
}

/** A client for the control API of a simulator that is already running. */
export function controlAt(controlUrl: string): Control {
  const command =
    <Result>(name: keyof Commands) =>
    async (...given: unknown[]): Promise<Result> => {
      // JSON would turn an omitted last argument into null.
      const body = JSON.stringify(
        given.slice(0, given.findLastIndex((value) => value !== undefined) + 1),
        (_key, value: unknown) => (value instanceof RegExp ? { $regex: value.source, flags: value.flags } : value),
      );
      const response = await fetch(`${controlUrl}/${name}`, { method: "POST", body });
      const { result, error } = (await response.json()) as { result: Result; error?: string };
      if (!response.ok) throw new Error(`The simulator refused ${name}: ${error ?? ""}`);
      return result;
    };
  return {
    request: command("request"),
    log: command("log"),
    counts: command("counts"),
    clearLog: command("clearLog"),
    addFault: command("addFault"),
    faultHits: command("faultHits"),
    removeFault: command("removeFault"),
    clearFaults: command("clearFaults"),
    configure: command("configure"),
    advance: command("advance"),
    listenAs: command("listenAs"),
    usage: command("usage"),
    stop: command("stop"),
  };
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
