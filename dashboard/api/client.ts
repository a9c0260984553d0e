import type { Problem } from "../../shared/api/views.ts";
import { currentKey, refuse } from "./session.ts";

export class ApiError extends Error {
  override readonly name = "ApiError";
  /** Zero when no answer came. */
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }

  get temporary(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  return new ApiError(0, "Trimtab did not answer. Check the connection and that it is running.", { cause: error });
}

/** Builds an API path in which every inserted name stays one segment or one query value. */
export function api(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return "/api" + String.raw(parts, ...names.map(encodeURIComponent));
}

async function problemOf(response: Response): Promise<Problem> {
  if (response.headers.get("content-type")?.startsWith("application/problem+json")) {
    return (await response.json()) as Problem;
  }
  // A gateway in front of Trimtab answers in its own words.
  const { status, statusText } = response;
  return { type: "about:blank", title: statusText, status, detail: `The server answered ${status}.` };
}

async function send(path: string, init: RequestInit): Promise<Response> {
  const key = currentKey();
  const headers = new Headers({ "x-requested-with": "trimtab" });
  if (init.body !== undefined) headers.set("content-type", "application/json");
  // A header cannot carry other characters. Such a key is wrong anyway, and is refused like a missing one.
  if (key !== undefined && /^[ -~]+$/.test(key)) headers.set("x-functions-key", key);

  // A followed redirect would take the key along.
  const response = await fetch(path, { ...init, headers, cache: "no-store", redirect: "error" });
  if (response.ok) return response;
  const problem = await problemOf(response);
  if (response.status === 401) refuse(key, problem);
  throw new ApiError(response.status, problem.detail);
}

/** Undefined while the answer is still being worked out. */
export async function get<T>(path: string, signal: AbortSignal): Promise<T | undefined> {
  const response = await send(path, { signal });
  return response.status === 202 ? undefined : ((await response.json()) as T);
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  const response = await send(path, { method: "POST", body: JSON.stringify(body) });
  return (await response.json()) as T;
}
