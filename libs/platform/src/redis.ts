import type { Redis, RedisOptions } from 'ioredis';
import type { EventCounter } from './event-counter.js';

export type { Redis };

/** A client that keeps reconnecting. Nothing that must survive is only in Redis, so its absence is never fatal. */
export async function connectRedis(url: string, events: EventCounter, options: RedisOptions): Promise<Redis> {
  const { Redis: Client } = await import('ioredis');
  const client = new Client(url, {
    retryStrategy: (attempt: number) => Math.min(attempt * 100, 1000),
    ...options,
  } as object);
  return client.on('error', (error) => events.note('redis_unavailable', { err: error }));
}
