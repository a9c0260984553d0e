import { execFile } from "node:child_process";

const PATIENCE_MS = 30 * 60_000;

export interface CommandOptions {
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string | undefined>;
  exitCode?: number;
}

/** Answers standard output. Any other exit code than the expected one is an error. */
export function runCommand(program: string, args: string[], { exitCode = 0, ...options }: CommandOptions) {
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { ...options, maxBuffer: Infinity, timeout: PATIENCE_MS }, (error, stdout, stderr) => {
      const ended = error ? (error.code ?? error.signal) : 0;
      const said = `${stdout.slice(-1500)}${stderr.slice(-1500)}`;
      if (ended === exitCode) resolve(stdout);
      else reject(new Error(`${[program, ...args].join(" ")} ended with ${ended}, not ${exitCode}:\n${said}`));
    });
  });
}
