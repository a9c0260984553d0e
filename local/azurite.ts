// Embedded Azurite: queues and tables on loopback, in a child process.
import { fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { saveFailure } from "./disk.ts";

interface Ports {
  queue: number;
  table: number;
}
export interface AzuriteRequest {
  folder?: string;
  ports?: Ports;
  accounts: { name: string; key: string }[];
}
export type AzuriteReply = { ports: Ports } | { error: string };

export interface AzuriteOptions {
  /** Where the data is kept. Without one, it lasts as long as the process. */
  folder?: string;
  /** The built `azurite-process.ts`; by default, the one in this build. */
  program?: string;
  /** How many separate storage accounts to make. */
  accounts?: number;
  /** Takes the place of one that has closed, with the same ports and keys. */
  replacing?: Azurite;
}

export interface Azurite extends Required<Omit<AzuriteRequest, "folder">> {
  pid: number | undefined;
  connectionString(account?: number): string;
  /** Aborted, with the cause, if a save fails or the process ends before `close`. */
  lost: AbortSignal;
  /** Resolves once the process has ended. */
  close(): Promise<void>;
}

export async function startAzurite(options: AzuriteOptions): Promise<Azurite> {
  const { folder, replacing, program = join(import.meta.dirname, "../azurite/main.js") } = options;
  const accounts =
    replacing?.accounts ??
    Array.from({ length: options.accounts ?? 1 }, (_, index) => ({
      name: `trimtab${String(index)}`,
      key: randomBytes(32).toString("base64"),
    }));
  // In a process group of its own, so that Ctrl-C leaves storage up while the host drains.
  const child = fork(program, { detached: true, execArgv: [], stdio: ["ignore", "ignore", "ignore", "ipc"] });
  const ended = new Promise((resolve) => child.once("exit", resolve).on("error", resolve));
  const replied = new Promise<AzuriteReply>((resolve) => child.once("message", resolve));
  if (folder) await mkdir(folder, { recursive: true, mode: 0o700 });
  child.send({ folder, accounts, ports: replacing?.ports } satisfies AzuriteRequest);

  const reply = await Promise.race([
    replied,
    ended.then((code) => ({ error: `${program} ended with ${String(code)}` })),
  ]);
  if ("error" in reply)
    throw new Error(`The storage emulator did not start${folder ? ` in ${folder}` : ""}: ${reply.error}`);
  const { ports } = reply;

  const loss = new AbortController();
  let closing = false;
  child.on("message", ({ error }: { error: string }) => loss.abort(saveFailure(folder ?? "memory", error)));
  // Unlike the exit, this comes after the last message.
  child.on("disconnect", () => {
    if (!closing) loss.abort(new Error("The storage emulator's process ended. What it had acknowledged is saved."));
  });
  return {
    lost: loss.signal,
    pid: child.pid,
    ports,
    accounts,
    connectionString(index = 0) {
      const account = accounts[index];
      if (!account) throw new RangeError(`Azurite has only ${String(accounts.length)} accounts.`);
      const endpoint = (port: number): string => `http://127.0.0.1:${String(port)}/${account.name}`;
      return [
        "DefaultEndpointsProtocol=http",
        `AccountName=${account.name}`,
        `AccountKey=${account.key}`,
        `QueueEndpoint=${endpoint(ports.queue)}`,
        `TableEndpoint=${endpoint(ports.table)}`,
      ].join(";");
    },
    async close() {
      closing = true;
      if (child.connected) child.disconnect();
      await ended;
    },
  };
}
