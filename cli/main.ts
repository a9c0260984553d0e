import { CommanderError } from "commander";
import { TrimtabError } from "../client/transport.ts";
import { describeProblem, InputError, messageOf } from "../shared/core/problems.ts";
import { discreet, discreetUsage } from "./discretion.ts";
import { createProgram, withDoubleDashes } from "./program.ts";
import { counted, type OutputLine } from "./render/text.ts";
import { Interruption, type GlobalOptions } from "./session.ts";
import { Terminal } from "./terminal.ts";

const INTERRUPTED = 130;

function errorLines(error: unknown): OutputLine[] {
  // Where a command is missing, commander has printed the help.
  if (error instanceof CommanderError) return error.code === "commander.help" ? [] : error.message.split("\n");
  if (error instanceof Interruption) return ["", ...error.message.split("\n")];
  if (error instanceof InputError) {
    const heading: OutputLine = { text: `Error: ${counted(error.problems.length, "problem")} found.`, tone: "red" };
    return [heading, ...error.problems.map((problem) => `  ${describeProblem(problem)}`)];
  }
  return `Error: ${messageOf(error)}`.split("\n").map((text) => ({ text, tone: "red" }));
}

/** Changes the error in place, so that it keeps its class. */
function keepArgumentsOut(error: unknown, words: string[]): void {
  if (!(error instanceof Error)) return;
  const message = (error instanceof CommanderError ? discreetUsage : discreet)(error.message, words);
  // Some errors have only a getter for it.
  Object.defineProperty(error, "message", { value: message });
  for (const problem of error instanceof InputError ? error.problems : []) {
    problem.message = discreet(problem.message, words);
    problem.file &&= discreet(problem.file, words);
  }
}

function report(error: unknown, options: GlobalOptions): number {
  if (error instanceof CommanderError && error.exitCode === 0) return 0;
  keepArgumentsOut(error, process.argv.slice(2));
  const terminal = new Terminal(options);
  terminal.note(errorLines(error));
  const status = error instanceof TrimtabError ? error.status : undefined;
  const problems = error instanceof InputError ? error.problems : undefined;
  terminal.result({ error: { message: messageOf(error), status, problems } }, () => []);
  return error instanceof Interruption ? INTERRUPTED : 1;
}

// A reader such as `head` may leave early; the command still finishes its work and closes the engine.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

const program = createProgram();

/** Node exits once nothing is left to wait for. Without this, a command that is stuck would count as a success. */
const stuck = new Promise<never>((_, reject) => {
  process.once("beforeExit", () => reject(new Error("the command did not finish: what it waited for can never come")));
});

async function main(): Promise<void> {
  try {
    await Promise.race([stuck, program.parseAsync(withDoubleDashes(program, process.argv))]);
  } catch (error) {
    process.exitCode = report(error, program.opts());
  }
}

void main();
