// The Azure SDK's HttpClient on undici, which costs a fraction of the default client's CPU for each request.
import { readFileSync } from "node:fs";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import {
  createHttpHeaders,
  RestError,
  type HttpClient,
  type PipelineRequest,
  type PipelineResponse,
} from "@azure/core-rest-pipeline";
import { EnvHttpProxyAgent, type Dispatcher } from "undici";
import { messageOf } from "../../core/problems.ts";
import { SettingsError, type Environment } from "../../core/settings.ts";

export const CONNECTIONS_PER_HOST = 96;
const CONNECT_TIMEOUT_MS = 10_000;
const REQUEST_TIMEOUT_MS = 30_000;
const MAX_ANSWER_BYTES = 128 * 1024 * 1024;

export interface ClosableHttpClient extends HttpClient {
  close(): Promise<void>;
}

/** A request that got no whole answer. Only one that was `sent` can have had an effect. */
export class TransportError extends RestError {
  readonly sent: boolean;

  constructor(cause: Error, sent: boolean) {
    // The SDK's retry policy knows Node's codes, not undici's.
    const code = "code" in cause && typeof cause.code === "string" ? cause.code : RestError.REQUEST_SEND_ERROR;
    super(cause.message || code, { code: code.startsWith("UND_ERR") ? "ECONNRESET" : code });
    Object.setPrototypeOf(this, TransportError.prototype);
    this.cause = cause;
    this.sent = sent;
  }
}

export interface HttpClientOptions {
  environment: Environment;
  /** A PEM file of authorities to trust beside the usual ones. */
  caFile?: string;
  /** PEM text of the only authorities to trust. */
  ca?: string;
}

/** Keeps connections alive, follows no redirect, and takes its proxy from `environment`. Loopback is never proxied. */
export function createHttpClient(options: HttpClientOptions): ClosableHttpClient {
  const { environment } = options;
  const noProxy = environment.NO_PROXY ?? environment.no_proxy ?? "";
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: environment.HTTP_PROXY ?? environment.http_proxy ?? "",
    httpsProxy: environment.HTTPS_PROXY ?? environment.https_proxy ?? "",
    noProxy: noProxy === "*" ? noProxy : `${noProxy},localhost,127.0.0.1,[::1]`,
    connect: { timeout: CONNECT_TIMEOUT_MS, secureContext: trusting(options) },
    proxyTls: { timeout: CONNECT_TIMEOUT_MS },
    // Long enough to outlast a poll or the pause between a plan and its apply, which saves their handshakes.
    keepAliveTimeout: 30_000,
    maxResponseSize: MAX_ANSWER_BYTES,
    // Without a bound, a request that follows an answer at once finds no idle connection and pays for a new handshake.
    connections: CONNECTIONS_PER_HOST,
    // One timer in `exchange` covers the whole request.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return { sendRequest: (request) => exchange(dispatcher, request), close: () => dispatcher.destroy() };
}

/** Built once, since parsing the authorities for each connection would cost more than its handshake. */
function trusting({ ca, caFile, environment }: HttpClientOptions): SecureContext {
  if (!caFile || ca) return createSecureContext({ ca });
  try {
    const files = [caFile, environment.NODE_EXTRA_CA_CERTS].flatMap((file) => (file ? [readFileSync(file)] : []));
    return createSecureContext({ ca: [...rootCertificates, ...files] });
  } catch (error) {
    throw new SettingsError(`cannot read the certificate authorities to trust: ${messageOf(error)}`, { cause: error });
  }
}

type Signal = NonNullable<PipelineRequest["abortSignal"]>;
const waiting = new WeakMap<Signal, Set<(error: Error) => void>>();

function aborted(): Error {
  return new DOMException("The request was aborted.", "AbortError");
}

/** Hundreds of requests share one signal, so they share one listener too. */
function waitersOf(signal: Signal): Set<(error: Error) => void> {
  const known = waiting.get(signal);
  if (known) return known;
  const waiters = new Set<(error: Error) => void>();
  waiting.set(signal, waiters);
  signal.addEventListener("abort", () => {
    for (const fail of waiters) fail(aborted());
  });
  return waiters;
}

function exchange(dispatcher: Dispatcher, request: PipelineRequest): Promise<PipelineResponse> {
  return new Promise((resolve, reject) => {
    const { origin, pathname, search, protocol } = new URL(request.url);
    if (protocol !== "https:" && !request.allowInsecureConnection) throw new Error(`${origin} is not an HTTPS address`);
    if (request.abortSignal?.aborted) throw aborted();

    const waiters = request.abortSignal && waitersOf(request.abortSignal);
    const response: PipelineResponse = { request, status: 0, headers: createHttpHeaders() };
    const chunks: Buffer[] = [];
    let started: Dispatcher.DispatchController | undefined;
    let failure: Error | undefined;

    const timeout = request.timeout || REQUEST_TIMEOUT_MS;
    const timer = setTimeout(() => {
      const cause = Object.assign(new Error(`no answer within ${String(timeout / 1000)} s`), { code: "ETIMEDOUT" });
      fail(new TransportError(cause, started !== undefined));
    }, timeout);
    function settle(): void {
      clearTimeout(timer);
      waiters?.delete(fail);
    }
    function fail(error: Error): void {
      if (failure) return;
      failure = error;
      settle();
      started?.abort(error);
      reject(error);
    }
    waiters?.add(fail);

    const body = (typeof request.body === "function" ? request.body() : request.body) as string | Buffer | undefined;
    dispatcher.dispatch(
      { origin, path: pathname + search, method: request.method, headers: request.headers.toJSON(), body },
      {
        // Called once a connection is ready, just before the first byte is written.
        onRequestStart(controller) {
          started = controller;
          if (failure) controller.abort(failure);
        },
        onResponseStart(_, status, headers) {
          response.status = status;
          for (const [name, value = ""] of Object.entries(headers)) response.headers.set(name, String(value));
        },
        onResponseData(_, chunk) {
          chunks.push(chunk);
        },
        onResponseEnd() {
          settle();
          response.bodyAsText = Buffer.concat(chunks).toString();
          resolve(response);
        },
        onResponseError(_, error) {
          fail(new TransportError(error, started !== undefined));
        },
      },
    );
  });
}
