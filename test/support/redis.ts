import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { scratchFolder } from './process.js';
import { until } from './until.js';
import { closedUrl } from './upstream.js';

export const describeOnRedis = process.env.TEST_REDIS_SERVER ? describe : describe.skip;

/** A Redis for the tests around it. It saves nothing, so a restart loses its data. */
export function useRedis() {
  let server: ChildProcess | undefined;
  const redis = {
    url: '',
    async start() {
      redis.url ||= (await closedUrl()).replace('http', 'redis');
      const args = [
        '--port',
        new URL(redis.url).port,
        '--bind',
        '127.0.0.1',
        '--save',
        '',
        '--dir',
        scratchFolder(),
      ];
      let output = '';
      server = spawn(process.env.TEST_REDIS_SERVER!, args);
      server.stdout!.on('data', (text) => (output += text));
      await until(() => output.includes('Ready to accept'));
    },
    async kill() {
      if (server?.kill('SIGKILL')) await once(server, 'exit');
      server = undefined;
    },
    signal: (signal: 'SIGSTOP' | 'SIGCONT') => server?.kill(signal),
    async use<T>(work: (client: Redis) => Promise<T>) {
      const client = new Redis(redis.url);
      return work(client).finally(() => client.disconnect());
    },
  };
  beforeAll(() => redis.start());
  afterAll(() => redis.kill());
  return redis;
}

/** Runs one suite on both queue backends. `env` has the settings that choose the backend. */
export function onBothBackends(suite: (env: () => object) => void) {
  describe('on Postgres', () => suite(() => ({})));
  describeOnRedis('on Redis', () => {
    const redis = useRedis();
    suite(() => ({ REDIS_URL: redis.url }));
  });
}
