import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import type { SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { buildConnector, Client } from 'undici';
import { limits, unlessAborted } from '#kernel';
import { say, wordCause } from '../sentences.js';
import type { Allows } from './address-policy.js';
import { addressDenied, describeBreakage, OutboundError } from './breakage.js';
import { bareHost, portOf } from './choose-proxy.js';
import { endpointOf, type Connect } from './connect-directly.js';
import type { HeaderMap } from './headers.js';

export interface Proxy {
  readonly url: URL;
  /** Opens a connection to the proxy itself. */
  readonly connect: Connect;
}

export function proxyLogin({ username, password }: URL): HeaderMap {
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  return username || password ? { 'proxy-authorization': `Basic ${login}` } : {};
}

/** For https, it gives a tunnel. For http it gives a connection to the proxy, since most allow tunnels only to port 443. */
export function connectThroughProxy(
  target: URL,
  proxy: Proxy,
  allows: Allows,
  secureContext?: SecureContext,
): Connect {
  const startTls = buildConnector({ timeout: limits.connectMsMax, secureContext });
  const isTunnel = target.protocol === 'https:';
  return (options, callback) => {
    checkTarget(bareHost(target), allows)
      .then(() => (isTunnel ? openTunnel(target, proxy) : openSocket(proxy)).catch(blameProxy))
      .then(
        (httpSocket) =>
          isTunnel ? startTls({ ...options, httpSocket }, callback) : callback(null, httpSocket),
        (error: Error) => callback(error, null),
      );
  };
}

const metadataName =
  /^(metadata|metadata\.google\.internal|metadata\.goog|metadata\.tencentyun\.com|instance-data(\.[\w.-]+\.internal)?)$/;

/** Kept for a while, since a name that is unknown here can take the whole wait, and plain HTTP connects for each request. */
const lookups = new LRUCache<string, Promise<LookupAddress[] | undefined>>({
  max: 1000,
  ttl: limits.proxiedLookupKeptMs,
  memoMethod: (host) =>
    unlessAborted(
      lookup(host, { all: true }).catch(() => []),
      AbortSignal.timeout(limits.proxiedLookupMsMax),
    ),
});

/** The proxy picks the address, so all of them must be allowed. A name that is unknown here is left to it. */
async function checkTarget(host: string, allows: Allows): Promise<void> {
  if (metadataName.test(host)) throw addressDenied();
  const found = await lookups.memo(host);
  if (found?.some(({ address }) => !allows(address))) throw addressDenied();
}

const openSocket = ({ url, connect }: Proxy): Promise<Socket> =>
  new Promise((resolve, reject) =>
    connect(endpointOf(url), (error, socket) => (error ? reject(error) : resolve(socket))),
  );

async function openTunnel(target: URL, { url, connect }: Proxy): Promise<Socket> {
  const host = `${target.hostname}:${portOf(target)}`;
  const client = new Client(url.origin, {
    // undici would name the target in its TLS handshake with the proxy.
    connect: (_options, callback) => connect(endpointOf(url), callback),
    headersTimeout: limits.connectMsMax,
  });
  const { socket, statusCode: status } = await client
    .connect({ path: host, headers: { host, ...proxyLogin(url) } })
    .finally(() => void client.close());
  if (status >= 200 && status < 300) return socket as Socket;
  socket.on('error', () => undefined).destroy();
  throw proxyRefusal(status);
}

export const proxyRefusal = (status: number): OutboundError =>
  status === 407
    ? new OutboundError(say('proxy_wants_login'))
    : new OutboundError(say('proxy_answered', { status }), status < 500 && status !== 408 && status !== 429);

function blameProxy(error: unknown): never {
  if (error instanceof OutboundError) throw error;
  const { cause, lasting } = describeBreakage(error);
  throw new OutboundError(say('proxy_unusable', { cause: wordCause(cause) }), lasting);
}
