import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
  bytes: Buffer;
  /** The other side hung up before the reply ended. */
  aborted: boolean;
  /** The address that it came from. */
  from?: string;
}

export type Handler = (response: ServerResponse, seen: Seen) => unknown;

export const json =
  (body: unknown, status = 200, headers = {}): Handler =>
  (response) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(typeof body === 'string' ? body : JSON.stringify(body));

export const hang: Handler = () => undefined;

/** A real HTTP server on loopback that keeps every request. */
export class Upstream {
  requests: Seen[] = [];
  handler = json({ ok: true });
  url = '';
  private readonly server;
  private readonly listener: RequestListener = (request, response) => {
    void buffer(request).then(
      (bytes) => {
        const seen = {
          method: request.method!,
          url: request.url!,
          headers: request.headers,
          body: bytes.toString(),
          bytes,
          aborted: false,
          from: request.socket.remoteAddress,
        };
        response.on('close', () => (seen.aborted = !response.writableEnded));
        this.requests.push(seen);
        return this.handler(response, seen);
      },
      () => undefined,
    );
  };

  constructor(tls?: ServerOptions) {
    this.server = tls ? createTlsServer(tls, this.listener) : createServer(this.listener);
  }

  static async start(host = '127.0.0.1', port = 0, tls?: ServerOptions) {
    const upstream = new Upstream(tls);
    await once(upstream.server.listen(port, host), 'listening');
    upstream.url = `${tls ? 'https' : 'http'}://${host}:${(upstream.server.address() as AddressInfo).port}`;
    return upstream;
  }

  get last() {
    return this.requests.at(-1)!;
  }

  reset() {
    this.requests = [];
    this.handler = json({ ok: true });
  }

  async close() {
    this.server.closeAllConnections();
    await once(this.server.close(), 'close');
  }
}

/** An address where nothing listens. */
export async function closedUrl() {
  const upstream = await Upstream.start();
  await upstream.close();
  return upstream.url;
}

/** Answers with each handler in turn, and then stays with the last. */
export function inTurn(...handlers: Handler[]): Handler {
  return (response, seen) => (handlers.length > 1 ? handlers.shift()! : handlers[0])(response, seen);
}

/** Holds every request until it is opened, and then answers. By default it echoes their bodies. */
export function gate(answer: Handler = (response, seen) => json(seen.body || {})(response, seen)) {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  const handler: Handler = (response, seen) => opened.then(() => answer(response, seen));
  return { handler, open };
}
