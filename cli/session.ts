// Finds the engine that a command talks to: a deployment, or one started for the length of the command.
import { resolve } from "node:path";
import { TrimtabClient } from "../client/client.ts";
import { Terminal } from "./terminal.ts";

export interface GlobalOptions {
  json?: boolean;
  simulate?: boolean;
  color?: boolean;
}

export interface Session {
  client: TrimtabClient;
  terminal: Terminal;
  engine: "deployed" | "local" | "simulated";
  /** Aborted, with an `Interruption`, by Ctrl-C or a request to terminate. */
  signal: AbortSignal;
}

export class Interruption extends Error {
  override readonly name = "Interruption";
}

export const STATE_FOLDER = ".trimtab";

/** A second signal ends the process at once. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (): void => {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    controller.abort(new Interruption("Interrupted."));
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}

export async function withSession<T>(options: GlobalOptions, work: (session: Session) => Promise<T>): Promise<T> {
  const { TRIMTAB_URL: url, TRIMTAB_KEY: key } = process.env;
  const { simulate = false } = options;
  const terminal = new Terminal(options);
  const signal = interruptSignal();
  if (url && !simulate) {
    if (!key) throw new Error("TRIMTAB_URL is set, but TRIMTAB_KEY is not. Set it to that deployment's key.");
    return work({ client: new TrimtabClient({ url, key: key.trim(), signal }), terminal, engine: "deployed", signal });
  }

  if (url) terminal.note([{ text: "--simulate runs on this machine, so TRIMTAB_URL is not used.", tone: "yellow" }]);
  const { serve } = await import("../local/serve.ts");
  const directory = resolve(STATE_FOLDER);
  const host = await serve({ port: 0, simulate, directory, environment: process.env, quiet: true, sweep: false });
  try {
    const client = new TrimtabClient({ url: host.url, key: host.key, signal });
    return await work({ client, terminal, engine: simulate ? "simulated" : "local", signal });
  } finally {
    await host.close();
  }
}
