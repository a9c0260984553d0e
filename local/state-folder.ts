// The folder that local commands keep their state in. It holds secrets, so it is private and ignores itself in git.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, statSync, truncateSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { createOnce } from "./disk.ts";

const LOG_LIMIT_BYTES = 5_000_000;

/** Answers the part of `directory` that belongs to the simulator, or to Azure. They share nothing. */
export async function openStateFolder(directory: string, simulate: boolean): Promise<string> {
  const folder = join(directory, simulate ? "simulated" : "azure");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const ignoreFile = join(directory, ".gitignore");
  if (!existsSync(ignoreFile)) createOnce(ignoreFile, "*\n");
  return folder;
}

export async function lastingStateKey(folder: string): Promise<string> {
  const file = join(folder, "state-key");
  if (!existsSync(file)) createOnce(file, `${randomBytes(32).toString("base64")}\n`);
  return (await readFile(file, "utf8")).trim();
}

/** Where a quiet host's log goes. A long one is started afresh. */
export function openLogFile(folder: string): (line: string) => void {
  const file = join(folder, "host.log");
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LOG_LIMIT_BYTES) truncateSync(file);
  return (line) => {
    try {
      appendFileSync(file, line, { mode: 0o600 });
    } catch {
      // A lost line must not break the work that it describes. If the disk is full, the next save says so.
    }
  };
}
