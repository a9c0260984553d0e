// `trimtab serve` in a process of its own, with the meter preloaded.
import { fork } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import type { Reading } from "./probes/meter.ts";

export interface HostOptions {
  cli: string;
  meter: string;
  cwd: string;
  env: Record<string, string | undefined>;
  /** Where to write a CPU profile when the host stops. */
  profile?: { folder: string; name: string };
}

export type Host = Awaited<ReturnType<typeof startHost>>;

export async function startHost({ cli, meter, cwd, env, profile }: HostOptions) {
  const execArgv = ["--import", pathToFileURL(meter).href];
  if (profile) execArgv.push("--cpu-prof", "--cpu-prof-dir", profile.folder, "--cpu-prof-name", profile.name);
  const child = fork(cli, ["serve", "--port", "0", "--json"], { cwd, env, execArgv, silent: true });
  const exited = once(child, "exit");
  const died = text(child.stderr!).then((said) => Promise.reject(new Error(`The host ended:\n${said}`)));
  const [greeting] = await Promise.race([once(child.stdout!, "data"), died]);
  const { url, error } = JSON.parse(String(greeting));
  if (error) throw new Error(`The host did not start: ${error.message}`);

  return {
    url: url as string,
    async read(): Promise<Reading> {
      child.send("read", () => undefined);
      return (await Promise.race([once(child, "message"), died]))[0];
    },
    async stop() {
      child.kill("SIGTERM");
      await exited;
    },
  };
}
