// Decides when the engine on this machine may write to services. Its host starts on hold: it reads and plans, and
// unfinished runs stay where they are until a command that changes something resumes it.
import { TrimtabClient } from "../client/client.ts";
import { Transport, TrimtabError } from "../client/transport.ts";
import type { HostStatus } from "../local/host/host.ts";
import type { Serving } from "../local/serve.ts";
import type { StoppedRuns } from "../local/stopped-runs.ts";
import type { Run, RunSummary } from "../shared/model/run.ts";
import type { StackSummary } from "../shared/model/status.ts";
import { runCommandHints } from "./hints.ts";
import { runTitle } from "./render/run.ts";
import type { Terminal } from "./terminal.ts";

export interface LocalRunsOptions {
  host: Serving;
  terminal: Terminal;
  simulate: boolean;
  signal: AbortSignal;
}

export class LocalRuns {
  readonly #options: LocalRunsOptions;
  /** Ctrl-C does not end its requests, so the id of a run that has been accepted is always learnt. */
  readonly #client: TrimtabClient;
  readonly #admin: Transport;
  readonly #stopped: StoppedRuns;
  /** What this command has set going, and must stop at Ctrl-C. */
  readonly #going = new Map<string, RunSummary>();
  #toldOfUnfinished = false;

  constructor(options: LocalRunsOptions) {
    const { url, key, lost, stoppedRuns } = options.host;
    this.#options = options;
    this.#client = new TrimtabClient({ url, key, signal: lost });
    this.#admin = new Transport({ url, key, signal: options.signal });
    this.#stopped = stoppedRuns;
  }

  /** The ids of the runs that this command has started, resumed or cancelled and not yet seen end. */
  get going(): string[] {
    return [...this.#going.keys()];
  }

  async isOnHold(): Promise<boolean> {
    return (await this.#admin.send<HostStatus>("GET", "admin/host/status")).body.onHold;
  }

  /** Submits a run that may write. */
  async start(submit: (client: TrimtabClient) => Promise<Run>): Promise<Run> {
    await this.resume();
    const run = await submit(this.#client);
    this.#going.set(run.id, run);
    return run;
  }

  /** A run that is going already is only watched: Ctrl-C leaves it to whoever started it. */
  async attach(run: Run): Promise<void> {
    if (run.done || !(await this.isOnHold())) return;
    this.#going.set(run.id, run);
    await this.resume();
  }

  /** The cancellation is recorded while the host is still on hold, so no write slips in before it. */
  async cancel(id: string): Promise<Run> {
    const run = await this.#client.cancel(id);
    await this.attach(run);
    this.#stopped.delete(id);
    return run;
  }

  /** Lets the engine write. That sets every unfinished run going, so those that Ctrl-C stopped are cancelled first. */
  async resume(): Promise<void> {
    if (!(await this.isOnHold())) return;
    const { terminal, host } = this.#options;
    const stopped = this.#stopped.ids();
    for (const run of await this.#unfinished()) {
      if (this.#going.has(run.id)) continue;
      if (stopped.includes(run.id)) {
        await this.#client.cancel(run.id);
        terminal.note([`${runTitle(run)} was stopped by Ctrl-C, so it is cancelled first.`]);
      } else if (host.storage === undefined) {
        // On shared storage it may well be another worker's.
        continue;
      } else terminal.note([`${runTitle(run)} was cut off, and is resumed.`]);
      this.#going.set(run.id, run);
    }
    await this.#admin.send("POST", "admin/host/resume");
    for (const id of stopped) this.#stopped.delete(id);
  }

  ended(id: string): void {
    this.#going.delete(id);
  }

  /** Says, once, which runs are standing still and what to do about them. */
  async tellOfUnfinished(): Promise<void> {
    if (this.#toldOfUnfinished || !(await this.isOnHold())) return;
    this.#toldOfUnfinished = true;
    const { terminal, simulate } = this.#options;
    for (const run of await this.#unfinished())
      terminal.note([
        { text: `${runTitle(run)} is unfinished.`, tone: "yellow" },
        ...runCommandHints(run.id, simulate),
      ]);
  }

  /** For Ctrl-C. Answers what became of the runs. Where no other worker can carry on, closing the host stops them. */
  async stop(): Promise<string[]> {
    const { host, simulate } = this.#options;
    const runs = [...this.#going.values()];
    if (host.isShared() || host.storage === undefined) {
      const why = host.isShared() ? "another command keeps the engine running" : "other workers may share its storage";
      await Promise.all(runs.map(({ id }) => this.#client.cancel(id)));
      return runs.map((run) => `${runTitle(run)} is cancelled, since ${why}.`);
    }
    for (const { id } of runs) this.#stopped.add(id);
    return runs.flatMap((run) => [
      `${runTitle(run)} is stopped. The next command that changes anything cancels it.`,
      ...runCommandHints(run.id, simulate),
    ]);
  }

  async #unfinished(): Promise<RunSummary[]> {
    const runs = new Map<string, RunSummary>();
    const { stacks } = await this.#client.stacks();
    for (const { stack } of stacks.filter(mayHaveUnfinishedRuns))
      for (const run of (await this.#client.runs(stack).catch(unlessGone))?.runs ?? []) runs.set(run.id, run);
    // A run that was stopped before its stack took it up is in no list.
    for (const id of this.#stopped.ids()) {
      const run = runs.get(id) ?? (await this.#client.run(id).catch(unlessGone));
      if (run) runs.set(id, run);
    }
    return [...runs.values()].filter(({ done }) => !done);
  }
}

/** Listing runs loads the whole stack. Applies take turns, so none is unfinished behind one that ran to its end. */
function mayHaveUnfinishedRuns({ counts, last_run: last }: StackSummary): boolean {
  const endedInTurn = last?.kind === "apply" && (last.status === "succeeded" || last.status === "failed");
  return counts.changing > 0 || !endedInTurn;
}

function unlessGone(error: unknown): undefined {
  if (error instanceof TrimtabError && error.status === 404) return undefined;
  throw error;
}
