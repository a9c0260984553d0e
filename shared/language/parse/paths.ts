import type { Path } from "../../core/json.ts";

const STEP =
  /(?:^|(?<!^)\.)(?:"((?:[^"\\]|\\.)*)"|([^.[\]"\s]+))|\[(?:(\d{1,9})|(\*)|"((?:[^"\\]|\\.)*)"|'([^']*)')\]/y;

export const PATH_RULE = 'is not a path such as value.enabled, fields[*].name or tags["a.b"]';

/** Reads `value.enabled`, `tags["a.b"]`, `tags."a.b"` and `fields[*].x`. Undefined for anything else. */
export function parsePath(text: string): Path | undefined {
  if (text === "" || text.length > 2000) return undefined;
  const path: Path = [];
  STEP.lastIndex = 0;
  while (STEP.lastIndex < text.length) {
    const match = STEP.exec(text);
    if (match === null) return undefined;
    const [, quoted, plain, index, star, bracketed, raw] = match;
    try {
      if (index !== undefined) path.push(Number(index));
      else path.push(plain ?? star ?? raw ?? (JSON.parse(`"${quoted ?? bracketed ?? ""}"`) as string));
    } catch {
      return undefined;
    }
  }
  return path;
}
