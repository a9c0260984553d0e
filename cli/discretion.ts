// A slip of the keyboard can leave a secret where a file, name or flag belongs, and errors quote those.
import { SENSITIVE } from "../shared/core/secrets/scrubber.ts";
import { COMMON_LENGTH } from "../shared/core/secrets/spellings.ts";

const VAR_FLAG = /^--?var$/;
const FLAG_WITH_VALUE = /^--?[a-z-]+=/;
const ASSIGNMENT = /^[^[/\\=]+=./s;
/** What a mistyped command or flag looks like. */
const PLAIN_WORD = /^-{0,2}[a-z][a-z-]{0,23}$/;

/** Assignments wherever they stand, what follows --var, and the word after a --var that stops short of its value. */
function doubtful(words: string[]): string[] {
  return words.flatMap((word, i) => {
    const value = word.replace(FLAG_WITH_VALUE, "");
    const previous = words[i - 1] ?? "";
    const followsVar = VAR_FLAG.test(words[i - 2] ?? "") || /^--?var=/.test(previous);
    const isStray = followsVar && !ASSIGNMENT.test(previous.replace(FLAG_WITH_VALUE, "")) && !word.startsWith("--");
    return isStray || ASSIGNMENT.test(value) ? [value] : [];
  });
}

function without(text: string, words: string[]): string {
  return words
    .filter(({ length }) => length >= COMMON_LENGTH)
    .flatMap((word) => [word, JSON.stringify(word).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce((rest, word) => rest.replaceAll(word, SENSITIVE), text);
}

/** The text without the command-line words that may hold a secret. */
export function discreet(text: string, words: string[]): string {
  return without(text, doubtful(words));
}

/** An error of usage quotes a word that was not understood, and so could be anything. */
export function discreetUsage(text: string, words: string[]): string {
  const unusual = words.filter((word) => !PLAIN_WORD.test(word)).map((word) => word.replace(FLAG_WITH_VALUE, ""));
  const quoted = (word: string): boolean => text.includes(`${word}'`);
  return without(text, [...doubtful(words), ...unusual.filter(quoted)]);
}
