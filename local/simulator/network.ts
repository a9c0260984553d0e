import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTcpServer, type AddressInfo, type Server, type Socket } from "node:net";
import { TLSSocket, type SecureContext } from "node:tls";
import type { Authority } from "./authority.ts";
import { breakdown, type Cloud } from "./cloud.ts";
import { tokenReply } from "./identity.ts";
import type { SimulatedCall, SimulatedReply } from "./protocol.ts";

export const TOKEN_PATH = "/msi/token";

export function textOf({ text, body }: SimulatedReply): string {
  return text ?? (body === undefined ? "" : JSON.stringify(body));
}

export function headersOf({ body, headers }: SimulatedReply): Record<string, string> {
  return body === undefined ? { ...headers } : { "content-type": "application/json; charset=utf-8", ...headers };
}

export function send(response: ServerResponse, reply: SimulatedReply): void {
  const text = textOf(reply);
  const headers = headersOf(reply);
  if (reply.status !== 204 && reply.status !== 304) headers["content-length"] = String(Buffer.byteLength(text));
  response.writeHead(reply.status, headers).end(text);
}

/** The simulator's sockets. It listens on loopback only and never opens a connection itself. */
export class Network {
  private readonly cloud: Cloud;
  private readonly authority: Authority;
  private readonly listeners: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly hostOf = new WeakMap<Socket, string>();
  /** Never listens: it is handed each connection once TLS is in place. Idle ones stay open, so no request races a close. */
  private readonly inner = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    // Cheaper than an async iterator, which shows in the benchmark.
    const chunks: Buffer[] = [];
    request.on("data", (chunk: Buffer) => chunks.push(chunk));
    request.on("end", () => {
      this.answer(request, Buffer.concat(chunks), response).catch((error: unknown) => {
        send(response, breakdown(error));
      });
    });
  });

  constructor(cloud: Cloud, authority: Authority) {
    this.cloud = cloud;
    this.authority = authority;
  }

  /** The proxy and the identity endpoint share a port. */
  listen(port: number): Promise<number> {
    const server = createServer((request, response) => {
      const [path, query] = (request.url ?? "").split("?");
      if (request.method === "GET" && path?.replace(/\/$/, "") === TOKEN_PATH) {
        this.cloud.counts.tokens++;
        send(response, tokenReply(new URLSearchParams(query), request.headers["x-identity-header"]));
      } else {
        send(response, { status: 404, text: `The simulator serves CONNECT and GET ${TOKEN_PATH}.\n` });
      }
    });
    server.on("connect", (request: IncomingMessage, socket: Socket) => {
      this.tunnel((request.url ?? "").toLowerCase().replace(/:443$/, ""), socket).catch(() => socket.destroy());
    });
    return this.open(server, port);
  }

  async listenAs(host: string): Promise<number> {
    const context = await this.authority.contextFor("localhost");
    const server = createTcpServer({ noDelay: true }, (socket) => {
      this.secure(socket, host, context);
    });
    return this.open(server, 0);
  }

  async close(): Promise<void> {
    const closed = this.listeners.splice(0).map((server) => once(server.close(), "close"));
    for (const socket of this.sockets) socket.destroy();
    await Promise.all(closed);
  }

  private async open(server: Server, port: number): Promise<number> {
    server.on("connection", (socket: Socket) => {
      this.sockets.add(socket);
      socket.on("error", () => socket.destroy()).on("close", () => this.sockets.delete(socket));
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    this.listeners.push(server);
    return (server.address() as AddressInfo).port;
  }

  /** `host` keeps a port other than 443, so no Azure service answers there. */
  private async tunnel(host: string, socket: Socket): Promise<void> {
    if (this.cloud.refusesConnection(host)) {
      socket.end("HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
      return;
    }
    const context = await this.authority.contextFor(new URL(`https://${host}`).hostname);
    if (socket.destroyed) return;
    socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    this.secure(socket, host, context);
  }

  private secure(socket: Socket, host: string, secureContext: SecureContext): void {
    const secured = new TLSSocket(socket, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
    secured.on("error", () => secured.destroy());
    this.hostOf.set(secured, host);
    this.inner.emit("connection", secured);
  }

  private async answer(request: IncomingMessage, bytes: Buffer, response: ServerResponse): Promise<void> {
    const { method = "GET", url: target = "/", socket } = request;
    const headers = request.headers as SimulatedCall["headers"];
    const host = this.hostOf.get(socket) ?? "";
    const origin = `https://${(headers.host ?? host).replace(/:443$/, "")}`;
    const reply = await this.cloud.serve({ method, host, origin, target, headers, bytes });
    if (reply) send(response, reply);
    else socket.destroy();
  }
}
