import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, get } from "./client.ts";

export interface Query<T> {
  /** The last good answer; it stays while a later call fails. */
  data?: T;
  error?: ApiError;
  reload: () => void;
}

/** When to ask again, and where if not at the first path. Undefined stops. */
export type Refresh<T> = (data: T, tookMs: number) => { afterMs: number; path?: string } | undefined;

const QUIET_MS = 10_000;
const BUSY_MS = 2000;
const RETRY_MS = 5000;

/** Asks more often while something is changing, and less often the more an answer costs. */
export function refreshWhile<T>(busy: (data: T) => boolean): Refresh<T> {
  return (data, tookMs) => ({ afterMs: Math.max(busy(data) ? BUSY_MS : QUIET_MS, tookMs * 10) });
}

/** Keeps an answer of the API fresh for as long as the view is shown in a visible tab. */
export function useQuery<T>(path: string, refresh: Refresh<T> = refreshWhile(() => false)): Query<T> {
  const [state, setState] = useState<Omit<Query<T>, "reload">>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer: number | undefined;

    function schedule(afterMs: number, next = path): void {
      timer = window.setTimeout(() => {
        if (document.hidden)
          document.addEventListener("visibilitychange", () => void load(next), { once: true, signal });
        else void load(next);
      }, afterMs);
    }

    async function load(from: string): Promise<void> {
      const started = performance.now();
      try {
        const data = await get<T>(from, signal);
        if (signal.aborted) return;
        setState({ data });
        const next = data === undefined ? { afterMs: BUSY_MS } : refresh(data, performance.now() - started);
        if (next) schedule(next.afterMs, next.path);
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asApiError(thrown);
        setState(({ data }) => (error.temporary ? { data, error } : { error }));
        if (error.temporary) schedule(RETRY_MS);
      }
    }

    void load(path);
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [path, attempt]);

  return {
    ...state,
    reload: () => setAttempt((count) => count + 1),
  };
}
