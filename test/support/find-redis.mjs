import { spawnSync } from 'node:child_process';

/** The Redis server on PATH, or '' where the Redis half of the tests has to be skipped. */
export function findRedis() {
  const found = ['redis-server', 'valkey-server'].find((name) => spawnSync(name, ['--version']).status === 0);
  if (found) return found;
  if (process.env.TEST_NO_SKIP)
    throw new Error('Neither redis-server nor valkey-server is on PATH, and TEST_NO_SKIP is set.');
  console.warn('\nSkipping the tests on Redis: neither redis-server nor valkey-server is on PATH.');
  return '';
}
