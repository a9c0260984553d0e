// A session with an engine that is started for the length of the command, or shared with another in the same folder.
import { resolve } from "node:path";
import { TrimtabError } from "../client/transport.ts";
import { waitFor } from "./follow.ts";
import { localHints, withHints } from "./hints.ts";
import { LocalClient } from "./local-client.ts";
import { LocalRuns } from "./local-runs.ts";
import { verdict } from "./render/run.ts";
import { Interruption, STATE_FOLDER, type Session } from "./session.ts";
import type { Terminal } from "./terminal.ts";

export async function withLocalSession<T>(
  { simulate, terminal, interrupt }: { simulate: boolean; terminal: Terminal; interrupt: AbortSignal },
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { serve } = await import("../local/serve.ts");
  // A copy, since the host lays its own settings over process.env.
  const given = { simulate, directory: resolve(STATE_FOLDER), environment: { ...process.env } };
  const host = await serve({ ...given, port: 0, quiet: true, sweep: false });
  const signal = AbortSignal.any([interrupt, host.lost]);
  const local = new LocalRuns({ host, terminal, simulate, signal });
  const client = new LocalClient({ url: host.url, key: host.key, signal }, local);
  const session: Session = { client, terminal, engine: simulate ? "simulated" : "local", signal, local };
  try {
    const result = await work(session);
    for (const id of local.going) terminal.note([verdict(await waitFor(session, client.run(id)))]);
    return result;
  } catch (error) {
    host.lost.throwIfAborted();
    if (interrupt.aborted) throw new Interruption(["Interrupted.", ...(await local.stop())].join("\n"));
    throw error instanceof TrimtabError ? withHints(error, localHints(error, given)) : error;
  } finally {
    // The command's own outcome stands, even where the engine cannot list its runs.
    if (!signal.aborted) await local.tellOfUnfinished().catch(() => undefined);
    await host.close();
  }
}
