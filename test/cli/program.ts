// Runs the built `trimtab` as a user does, in a folder of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { builtCli, cleanEnvironment, SHORT_LIVED } from "../support/built.ts";

export const KEY_VALUE = "Microsoft.AppConfiguration/configurationStores/keyValues@1.0";
export const SECRET = "Microsoft.KeyVault/vaults/secrets@7.4";
export const INDEX = "Microsoft.Search/searchServices/indexes@2024-07-01";

interface Options {
  environment?: Record<string, string>;
  input?: string;
}

async function serverThatHangsUp() {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, key: "unused" };
}

/** Without a deployment, the URL is a server that answers nothing, so that no command can start an engine for Azure. */
export async function openFolder(deployment?: { url: string; key: string }) {
  const { url, key } = deployment ?? (await serverThatHangsUp());
  const [program, path] = await Promise.all([builtCli(), mkdtemp(join(tmpdir(), "trimtab-cli-"))]);
  onTestFinished(() => rm(path, { recursive: true, force: true }));

  function launch(command: string, args: string[], { environment, input = "" }: Options = {}) {
    const env = { ...cleanEnvironment(), TRIMTAB_URL: url, TRIMTAB_KEY: key, ...environment };
    const child = spawn(command, args, { cwd: path, env });
    const seen = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text: string) => (seen.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (seen.stderr += text));
    child.stdin.on("error", () => undefined).end(input);
    const ended = once(child, "close").then(([code]) => ({ code: code as number, ...seen }));
    onTestFinished(async () => {
      child.kill();
      await ended;
    });
    return { child, seen, ended };
  }

  const start = (line: string | string[], options?: Options) =>
    launch(
      process.execPath,
      [...SHORT_LIVED, program, ...(typeof line === "string" ? line.split(" ") : line)],
      options,
    );
  const run = (line: string | string[], options?: Options) => start(line, options).ended;
  return {
    path,
    program,
    launch,
    start,
    run,
    async json(line: string, options?: Options) {
      const { stdout, ...rest } = await run(`${line} --json`, options);
      return { ...rest, document: JSON.parse(stdout) };
    },
    /** A script in which `trimtab` is the built program. It stops at the first failure. */
    shell: (script: string, options?: Options) =>
      launch(
        "bash",
        ["-ec", `trimtab() { "$0" "$PROGRAM" "$@"; }; PROGRAM=$1\n${script}`, process.execPath, program],
        options,
      ).ended,
    write: (name: string, content: object | string) =>
      writeFile(
        join(path, name),
        typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      ),
    read: (name: string) => readFile(join(path, name), "utf8"),
  };
}

export const repositoryFile = (name: string) => readFile(join(import.meta.dirname, "../..", name), "utf8");

export async function examplesIn(page: string, language: string) {
  const blocks = (await repositoryFile(page)).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"));
  return Array.from(blocks, ([, code]) => code!);
}

/** A stack of key-values in a store of its own. */
export function settings(stack: string, values: Record<string, string>, rest: object = {}) {
  const resources = Object.entries(values).map(([name, value]) => [name, { name, body: { value } }]);
  return {
    stack,
    defaults: { type: KEY_VALUE, parent_id: `${stack}.azconfig.io` },
    resources: Object.fromEntries(resources),
    ...rest,
  };
}
