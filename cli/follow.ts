import { TrimtabError } from "../client/transport.ts";
import type { Run } from "../shared/api/views.ts";
import { messageOf } from "../shared/core/problems.ts";
import { hasFailed, progressLines, runLines } from "./render/run.ts";
import { Interruption, type Session } from "./session.ts";

export interface ExitOptions {
  detailedExitcode?: boolean;
}

export function exitCode(outcome: { failed: boolean; changed: boolean }, { detailedExitcode }: ExitOptions): number {
  if (outcome.failed) return 1;
  return detailedExitcode && outcome.changed ? 2 : 0;
}

/** Waits for a run, reports it, and gives the exit code. */
export async function follow(
  session: Session,
  starting: Promise<Run>,
  options: ExitOptions & { reviewed?: boolean } = {},
): Promise<number> {
  const run = await waitFor(session, starting);
  session.terminal.result(run, () => runLines(run, options.reviewed));
  return exitCode({ failed: hasFailed(run), changed: run.resources.some(({ action }) => action !== "none") }, options);
}

export async function waitFor(session: Session, starting: Promise<Run>): Promise<Run> {
  const { client, terminal, signal } = session;
  let started: Run | undefined;
  try {
    started = await starting;
    return await client.wait(started, {
      everySeconds: terminal.live ? 1 : 5,
      onProgress: (run) => {
        terminal.progress(progressLines(run));
      },
    });
  } catch (error) {
    if (signal.aborted) throw new Interruption(`Interrupted. ${whatNow(session, started)}`);
    if (started === undefined || !(error instanceof TrimtabError)) throw error;
    throw new Error(`${messageOf(error)}\n${whatNow(session, started)}`, { cause: error });
  }
}

function whatNow({ engine }: Session, run: Run | undefined): string {
  const flag = engine === "simulated" ? " --simulate" : "";
  if (run === undefined) return `A run may have started; see: trimtab status${flag}`;
  return [
    engine === "deployed"
      ? `Run ${run.id} goes on in the deployment.`
      : `Run ${run.id} is saved, but goes on only while some trimtab command has the engine running in this folder.`,
    `  To follow it: trimtab attach ${run.id}${flag}`,
    `  To cancel it: trimtab cancel ${run.id}${flag}`,
  ].join("\n");
}
