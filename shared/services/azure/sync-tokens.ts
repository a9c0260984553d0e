// App Configuration's replicas lag. A read sees a write only if it carries that write's sync token, or a newer one.
import { newestTokens, type ReadToken } from "../../model/change-notice.ts";
import { ServiceError, type Call } from "../../model/driver.ts";
import type { Answer } from "../http/answers.ts";
import type { Send, ServiceRequest } from "../http/transport.ts";

const MEMORY_PREFIX = "sync-token:";
/** `<id>=<value>;sn=<sequence>`. Both parts go into a header, so they are visible ASCII without its separators. */
const SYNC_TOKEN = /^\s*((?:(?![=;,])[!-~]){1,128})=((?:(?![;,])[!-~]){0,512});\s*sn=(\d+)/;

export function parseSyncToken(text: string): ReadToken | undefined {
  const [, id, value = "", sequence] = SYNC_TOKEN.exec(text) ?? [];
  return id === undefined ? undefined : { id, value, sequence: Number(sequence) };
}

/** The session keeps each as `<id>=<value>;<sequence>`. */
function remembered({ session }: Call): ReadToken[] {
  return Object.entries(session.memory)
    .filter(([name]) => name.startsWith(MEMORY_PREFIX))
    .map(([, text]) => parseSyncToken(text.replace(";", ";sn=")))
    .filter((token) => token !== undefined);
}

function tokensIn(answer: Answer): ReadToken[] {
  const texts = answer.headers.get("sync-token")?.split(",") ?? [];
  return texts.map(parseSyncToken).filter((token) => token !== undefined);
}

function remember(call: Call, answer: Answer): void {
  for (const { id, value, sequence } of newestTokens([...tokensIn(answer), ...remembered(call)]))
    call.session.memory[MEMORY_PREFIX + id] = `${id}=${value};${String(sequence)}`;
}

function isOlderThan(known: ReadToken[], answer: Answer): boolean {
  return tokensIn(answer).some(({ id, sequence }) => known.some((one) => one.id === id && one.sequence > sequence));
}

export function withSyncTokens(send: Send): Send {
  async function sendWith(call: Call, request: ServiceRequest, ofEvents: ReadToken[]): Promise<Answer> {
    const tokens = newestTokens([...ofEvents, ...remembered(call)]).map(({ id, value }) => `${id}=${value}`);
    const headers = tokens.length > 0 ? { ...request.headers, "sync-token": tokens.join(",") } : request.headers;
    const answer = await send(call, { ...request, headers });
    remember(call, answer);
    return answer;
  }

  // An event's token may be forged. So it is never remembered, and a request goes again without it if the store refuses
  // the request, or answers from before what was already known.
  return async (call, request) => {
    if (call.readTokens === undefined) return sendWith(call, request, []);
    const known = remembered(call);
    const answer = await sendWith(call, request, call.readTokens).catch((error: unknown) => {
      if (error instanceof ServiceError && error.details.status === 400) return undefined;
      throw error;
    });
    return answer === undefined || isOlderThan(known, answer) ? sendWith(call, request, []) : answer;
  };
}
