// Writes that outlast a power cut, and that leave no half-written file behind.
import { randomBytes } from "node:crypto";
import { closeSync, fsyncSync, linkSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../shared/core/problems.ts";

const PRIVATE_AND_FLUSHED = { mode: 0o600, flush: true };

/** A new file's name is on disk only once its folder has been flushed. Windows cannot flush a folder. */
export function flushFolder(folder: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** For a file that only one process writes. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.part`;
  try {
    writeFileSync(draft, text, PRIVATE_AND_FLUSHED);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  flushFolder(dirname(path));
}

/** False if the file exists already. */
export function createOnce(path: string, text: string): boolean {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, text, PRIVATE_AND_FLUSHED);
    linkSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  flushFolder(dirname(path));
  return true;
}

export function saveFailure(folder: string, cause: unknown): Error {
  const next = "What was saved before is whole. Make room on the disk, and run the command again.";
  return new Error(`Cannot save state in ${folder}: ${messageOf(cause)}\n${next}`, { cause });
}
