import { jsonText, paint, textOf, type OutputLine } from "./render/text.ts";

/** Results go to standard output; progress, questions and errors go to standard error. */
export class Terminal {
  readonly #json: boolean;
  readonly #colour: boolean;
  /** The progress last shown. On a terminal it is still on the screen, to be drawn over. */
  #progress: string[] = [];

  constructor({ json = false, color = true }: { json?: boolean; color?: boolean }) {
    this.#json = json;
    this.#colour = color && !process.env.NO_COLOR;
  }

  /** Whether someone is watching. */
  get live(): boolean {
    return process.stderr.isTTY && process.env.TERM !== "dumb";
  }

  /** A command's one result. A string from `forPeople` is written as it is. */
  result(document: unknown, forPeople: () => OutputLine[] | string): void {
    this.#write(process.stdout, this.#json ? jsonText(document) : forPeople());
  }

  /** Part of the account that comes before the result, such as the plan to approve. */
  show(lines: OutputLine[]): void {
    this.#write(this.#json ? process.stderr : process.stdout, lines);
  }

  note(lines: OutputLine[]): void {
    this.#write(process.stderr, lines);
  }

  progress(lines: string[]): void {
    if (lines.join("\n") === this.#progress.join("\n")) return;
    const width = process.stderr.columns || Infinity;
    const fitted = lines.map((line) => (line.length < width ? line : `${line.slice(0, width - 2)}…`));
    // With wrapping off, each line takes one row even if its characters are wide.
    this.#write(process.stderr, this.live ? `\x1b[?7l${paint(fitted, false)}\x1b[?7h` : lines);
    this.#progress = lines;
  }

  /** The next line of standard input, or undefined if there is none. */
  async ask(question: string, signal: AbortSignal): Promise<string | undefined> {
    const { createInterface } = await import("node:readline");
    process.stderr.write(`\n${textOf(question)} `);
    // The terminal's own line editing stays in charge, so that Ctrl-C is still a signal.
    const input = createInterface({ input: process.stdin, terminal: false, signal });
    const answer = await new Promise<string | undefined>((resolve) => {
      input.once("line", resolve).once("close", () => {
        resolve(undefined);
      });
    });
    input.close();
    process.stderr.write("\n");
    signal.throwIfAborted();
    return answer;
  }

  #write(stream: NodeJS.WriteStream, content: OutputLine[] | string): void {
    if (this.live && this.#progress.length > 0) process.stderr.write(`\r\x1b[${this.#progress.length}A\x1b[J`);
    this.#progress = [];
    const colour = this.#colour && stream.isTTY && stream.hasColors();
    stream.write(typeof content === "string" ? content : paint(content, colour));
  }
}
