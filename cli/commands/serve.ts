import { once } from "node:events";
import { resolve } from "node:path";
import { interruptSignal, STATE_FOLDER, type GlobalOptions } from "../session.ts";
import { Terminal } from "../terminal.ts";

export async function serve(options: GlobalOptions & { port: number }): Promise<number> {
  const { port, simulate = false, json } = options;
  // A key that the user chose is a secret of theirs, and stays out of logs.
  const hasOwnKey = Boolean(process.env.TRIMTAB_KEY);
  const stopped = once(interruptSignal(), "abort");
  const local = await import("../../local/serve.ts");
  const host = await local.serve({
    port,
    simulate,
    directory: resolve(STATE_FOLDER),
    environment: process.env,
    quiet: json,
  });
  const key = hasOwnKey ? undefined : host.key;
  new Terminal(options).result({ url: host.url, key }, () => [
    { text: `Trimtab is serving ${host.url} against ${simulate ? "the simulator" : "Azure"}.`, tone: "bold" },
    "Open that address for the dashboard. For commands in another shell:",
    `  export TRIMTAB_URL=${host.url}`,
    key === undefined ? "  and set TRIMTAB_KEY as it is set here." : `  export TRIMTAB_KEY=${key}`,
  ]);
  await stopped;
  await host.close();
  return 0;
}
