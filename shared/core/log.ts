import type { Settings } from "./settings.ts";

export type Level = Settings["TRIMTAB_LOG_LEVEL"];
export type LogFields = Record<string, string | number | boolean | undefined>;

/** Fields never hold a body or a service's unscrubbed answer. */
export type Log = (level: Level, event: string, fields?: LogFields) => void;

const LEVELS: Level[] = ["debug", "info", "warn", "error"];

/** One JSON object a line, which also keeps a name with a line break in it from forging an entry. */
export function createLog(least: Level, write: (level: Level, line: string) => void): Log {
  return (level, event, fields) => {
    if (LEVELS.indexOf(level) >= LEVELS.indexOf(least)) write(level, JSON.stringify({ event, level, ...fields }));
  };
}
