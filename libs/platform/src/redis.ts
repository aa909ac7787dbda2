import { setTimeout as sleep } from 'node:timers/promises';
import { checkServerIdentity, createSecureContext, type ConnectionOptions } from 'node:tls';
import type { Cluster, Redis, RedisOptions } from 'ioredis';
import { limits, messageOf } from '#kernel';
import type { EventCounter } from './event-counter.js';
import { trustedCas } from './trusted-cas.js';

export type RedisClient = Redis | Cluster;

export interface RedisConnection {
  /** Missing until Redis has answered once, since only Redis can say whether it is a cluster. */
  client?: RedisClient;
  /** Settles when there is a client. It never fails, and never settles after `disconnect`. */
  readonly opened: Promise<RedisClient>;
  disconnect(): void;
}

type Options = Pick<RedisOptions, 'enableOfflineQueue' | 'commandTimeout' | 'maxRetriesPerRequest'>;

const retryStrategy = (attempt: number): number => Math.min(attempt * 100, limits.redisRetryMsMax);

/** Keeps reconnecting. Nothing that must survive is only in Redis, so its absence is never fatal. */
export async function connectRedis(
  url: string,
  events: Pick<EventCounter, 'note'>,
  options: Options,
): Promise<RedisConnection> {
  const ioredis = await import('ioredis');
  const report = (error: unknown): void => events.note('redis_unavailable', { err: error });
  const { href, protocol, hostname, search } = new URL(url);
  // Other clients take ?ssl=true, which must not end in clear text.
  const tls =
    protocol === 'rediss:' || /[?&](ssl|tls)=(true|1)\b/i.test(search) ? tlsFor(hostname) : undefined;
  // A primary that is lost with its machine closes no connection.
  const socketTimeout = limits.redisSilenceMsMax;
  const seed = new ioredis.Redis(href, {
    retryStrategy,
    reconnectOnError,
    socketTimeout,
    tls,
    ...options,
  }).on('error', report);

  /** After a failover the old primary keeps its connections. 2 has ioredis connect again, and repeat the command. */
  function reconnectOnError(error: Error): 2 | false {
    if (!/\b(READONLY|MASTERDOWN)\b/.test(error.message)) return false;
    report(error);
    return 2;
  }

  function joinCluster(): Cluster {
    const { host, port, username, password } = seed.options;
    seed.disconnect();
    return new ioredis.Cluster([{ host, port }], {
      clusterRetryStrategy: retryStrategy,
      slotsRefreshInterval: limits.redisSlotsRefreshMs,
      enableOfflineQueue: options.enableOfflineQueue ?? true,
      // By default a name is replaced by its address, which no certificate has.
      dnsLookup: (name, found) => found(null, name),
      redisOptions: { username, password, tls, socketTimeout, commandTimeout: options.commandTimeout },
    }).on('error', report);
  }

  let closed = false;

  async function open(use: (client: RedisClient) => void): Promise<void> {
    while (!closed) {
      if (seed.status !== 'ready') await new Promise((resolve) => seed.once('ready', resolve));
      // A user who may not ask gets a plain client.
      const info = await seed
        .info('cluster')
        .catch((error: unknown) => (/^NOPERM/.test(messageOf(error)) ? '' : undefined));
      if (info !== undefined && !closed)
        return use((connection.client = info.includes('cluster_enabled:1') ? joinCluster() : seed));
      await sleep(limits.redisRetryMsMax, undefined, { ref: false });
    }
  }

  const connection: RedisConnection = {
    opened: new Promise((resolve) => void open(resolve)),
    disconnect() {
      closed = true;
      (connection.client ?? seed).disconnect();
    },
  };
  return connection;
}

/** A cluster may announce its nodes by address, while their certificate has the name in the URL. */
const tlsFor = (name: string): ConnectionOptions => ({
  secureContext: createSecureContext({ ca: trustedCas(process.env) }),
  checkServerIdentity: (node, certificate) =>
    checkServerIdentity(name, certificate) && checkServerIdentity(node, certificate),
});
