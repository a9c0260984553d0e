/** The version of every row, message and backup that this release writes. */
export const FORMAT = 1;

/** Stored data that this release must not guess at. */
export class FormatError extends Error {
  override readonly name = "FormatError";
}

export function checkFormat(format: unknown, what: string): void {
  if (format === FORMAT) return;
  throw new FormatError(
    `${what} has format ${String(format)}, and this release reads format ${String(FORMAT)}. ` +
      "Run the release that wrote it, or a later one. Nothing was changed.",
  );
}
