// One JSON object for each line, whether the app or the host is speaking.

export type LogLevel = "trace" | "debug" | "information" | "warning" | "error" | "critical" | "none";
export type HostLog = (level: LogLevel, message: string, fields?: Record<string, unknown>) => void;

/** As the app's own lines spell them. */
const SHORT: Partial<Record<LogLevel, string>> = { information: "info", warning: "warn" };

export function createHostLog(write: (line: string) => void): HostLog {
  return (given, message, fields) => {
    if (given === "none") return;
    const level = SHORT[given] ?? given;
    write(`${JSON.stringify({ time: new Date().toISOString(), level, ...fields, ...membersOf(message) })}\n`);
  };
}

/** A message that is itself a JSON object is merged into the line, not quoted inside it. */
function membersOf(message: string): object {
  try {
    return message.startsWith("{") ? (JSON.parse(message) as object) : { message };
  } catch {
    return { message };
  }
}
