// One process at a time in a folder. The holder listens on a socket, which the system closes however the process
// ends, so a lock is never stale and a paused holder is never robbed. A numbered file names the socket: whoever
// finds the newest one dead competes to create the next number.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, readFile, rm } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createOnce } from "./disk.ts";

/** Either the lock, which `close` releases, or a connection to its holder. */
export type LockAttempt = { lock: Server } | { holder: Socket };

export async function lockFolder(folder: string, onVisitor: (visitor: Socket) => void): Promise<LockAttempt> {
  const name = `trimtab-${randomBytes(9).toString("hex")}`;
  const address = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : join(tmpdir(), name);
  const lock = createServer((visitor) => onVisitor(visitor.on("error", ignore).resume()));
  await once(lock.listen(address).unref(), "listening");
  const fileOf = (generation: number): string => join(folder, `lock-${String(generation)}`);

  for (;;) {
    const newest = Math.max(0, ...(await generations(folder)));
    const holder = await reachHolder(fileOf(newest));
    if (holder) {
      lock.close();
      return { holder };
    }
    if (!createOnce(fileOf(newest + 1), address)) continue;
    // A slow contender can create a number that was used and tidied away meanwhile.
    const all = await generations(folder);
    if (Math.max(...all) > newest + 1) continue;
    for (const older of all) if (older <= newest) await rm(fileOf(older), { force: true });
    return { lock };
  }
}

async function generations(folder: string): Promise<number[]> {
  return (await readdir(folder)).flatMap((name) => (/^lock-\d+$/.test(name) ? [Number(name.slice(5))] : []));
}

async function reachHolder(file: string): Promise<Socket | undefined> {
  try {
    const holder = connect({ path: await readFile(file, "utf8") });
    await once(holder, "connect");
    return holder.on("error", ignore);
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes((error as NodeJS.ErrnoException).code ?? ""))
      return undefined;
    throw error;
  }
}

function ignore(): void {}
