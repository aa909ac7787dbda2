import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { scratchFolder } from './process.js';
import { until } from './until.js';
import { closedUrl } from './upstream.js';

export const describeOnRedis = process.env.TEST_REDIS_SERVER ? describe : describe.skip;

/** A Redis that saves nothing, so a restart loses its data. `more` gives its other arguments, for its port. */
export function ownRedis(more: (port: string) => string[] = () => []) {
  let server: ChildProcess | undefined;
  const redis = {
    url: '',
    async start() {
      redis.url ||= (await closedUrl()).replace('http', 'redis');
      const { port } = new URL(redis.url);
      const args = [
        '--port',
        port,
        '--bind',
        '127.0.0.1',
        '--save',
        '',
        '--dir',
        scratchFolder(),
        ...more(port),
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
  return redis;
}

/** A Redis for the tests around it. */
export function useRedis() {
  const redis = ownRedis();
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
