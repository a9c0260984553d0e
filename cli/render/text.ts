// Everything shown to people is built as lines, so that one place makes the text harmless and colours it.
import { styleText } from "node:util";

export type Tone = "green" | "yellow" | "red" | "cyan" | "bold" | "dim";
export type OutputLine = string | { text: string; tone: Tone };

/**
 * Control characters, marks that reorder text, and the `##[` and `##vso[` by which a log line gives orders to a
 * pipeline's agent. Line feeds are left to the callers.
 */
const DANGEROUS = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]|(?<=#)#(?=(?:vso)?\[)/giu;

function escapeDangerous(text: string): string {
  return text.replace(DANGEROUS, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function textOf(line: OutputLine): string {
  return escapeDangerous(typeof line === "string" ? line : line.text).replaceAll("\n", "\\n");
}

/** The escapes are JSON's own, so the document means the same. */
export function jsonText(value: unknown): string {
  return `${escapeDangerous(JSON.stringify(value, undefined, 2))}\n`;
}

export function paint(lines: OutputLine[], colour: boolean): string {
  const painted = lines.map((line) =>
    colour && typeof line !== "string" ? styleText(line.tone, textOf(line), { validateStream: false }) : textOf(line),
  );
  return painted.map((line) => `${line}\n`).join("");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** "2 to create, 1 to update": the counts that are not zero, in the order of `words`. */
export function tally<Key extends string>(counts: Record<Key, number>, words: Partial<Record<Key, string>>): string {
  return (Object.entries(words) as [Key, string][])
    .filter(([key]) => counts[key] > 0)
    .map(([key, word]) => `${counts[key]} ${word}`)
    .join(", ");
}

/** Aligns columns. One very long cell does not push every row aside. */
export function columns(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.min(Math.max(widths[i] ?? 0, cell.length), 80)));
  return rows.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
