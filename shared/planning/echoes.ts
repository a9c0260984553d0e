// Finding secrets in text that a service wrote, however it quoted, encoded or cut them.
import { append } from "./values.ts";

export const SENSITIVE = "(sensitive)";

/** Any run of this many characters of a secret counts as an echo of it. */
const WINDOW = 8;
/** A secret shorter than this counts only as a word of its own; otherwise "1" would blot out half of every message. */
const SHORT = 4;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** Replaces each echo with "(sensitive)", in time linear in the text plus the secrets. */
export function removeEchoes(text: string, secrets: Iterable<string>): string {
  const forms = new Set([...secrets].flatMap(spellings));
  if (forms.size === 0) return text;

  // The text is indexed, not the secrets: a certificate is far longer than an error message.
  const windows = new Set<string>();
  for (let i = 0; i + WINDOW <= text.length; i++) windows.add(text.slice(i, i + WINDOW));
  const pieces = new Set<string>();
  const openings = new Set<string>();
  for (const form of forms) {
    if (form.length < WINDOW) pieces.add(form);
    for (let length = SHORT; length < WINDOW; length++) openings.add(form.slice(0, length));
    for (let i = 0; i + WINDOW <= form.length; i++) {
      const piece = form.slice(i, i + WINDOW);
      if (windows.has(piece)) pieces.add(piece);
    }
  }

  const isEcho = (start: number, end: number): boolean => {
    const piece = text.slice(start, end);
    if (pieces.has(piece)) return piece.length >= SHORT || standsAlone(text, start, end);
    return (text.startsWith("...", end) || text[end] === "…") && openings.has(piece);
  };
  let clean = "";
  let hiddenUntil = -1;
  for (let i = 0; i < text.length; i++) {
    let end = Math.min(i + WINDOW, text.length);
    while (end > i && !isEcho(i, end)) end--;
    if (end > i) {
      if (hiddenUntil < i) clean += SENSITIVE;
      hiddenUntil = Math.max(hiddenUntil, end);
    } else if (i >= hiddenUntil) clean += text.charAt(i);
  }
  return clean;
}

/** Makes a test for whether a string holds one of the secrets whole, in any spelling. */
export function echoDetector(secrets: Iterable<string>): (text: string) => boolean {
  const byOpening = new Map<string, string[]>();
  for (const form of new Set([...secrets].flatMap(spellings))) append(byOpening, form.slice(0, WINDOW), form);
  const lengths = new Set([...byOpening.keys()].map(({ length }) => length));
  return (text) => {
    for (const length of lengths) {
      for (let i = 0; i + length <= text.length; i++) {
        const found = byOpening.get(text.slice(i, i + length))?.some((form) => text.startsWith(form, i));
        if (found && (length >= SHORT || standsAlone(text, i, i + length))) return true;
      }
    }
    return false;
  };
}

function standsAlone(text: string, start: number, end: number): boolean {
  return !WORD_CHARACTER.test(text.charAt(start - 1)) && !WORD_CHARACTER.test(text.charAt(end));
}

function spellings(secret: string): string[] {
  if (secret === "") return [];
  const bytes = Buffer.from(secret);
  // Inside longer base64 the secret may start at any of three offsets; the characters at its edges mix with neighbours.
  const embedded = [0, 1, 2].map((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString("base64");
    return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
  });
  const base64 = [bytes.toString("base64"), ...embedded.filter(({ length }) => length >= SHORT)];
  const encoded = [...base64, ...base64.map((form) => form.replaceAll("+", "-").replaceAll("/", "_"))];
  if (/^[\w.-]*$/.test(secret)) return [secret, ...encoded];

  const escaped = jsonEscaped(secret);
  const percent = [encodeURIComponent(bytes.toString()), new URLSearchParams({ s: secret }).toString().slice(2)];
  const hex = (character: string): string => character.charCodeAt(0).toString(16).padStart(4, "0");
  return [
    secret,
    ...encoded,
    escaped,
    jsonEscaped(escaped),
    escaped.replace(/[^ -~]/g, (character) => `\\u${hex(character)}`),
    // As .NET writes JSON.
    escaped.replace(/\\\\|\\"|[^ -~]|[<>&'+`]/g, (found) =>
      found === "\\\\" ? found : `\\u${hex(found.slice(-1)).toUpperCase()}`,
    ),
    ...percent,
    ...percent.map((form) => form.replace(/%../g, (code) => code.toLowerCase())),
  ];
}

function jsonEscaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
