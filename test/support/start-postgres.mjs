import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { Cluster } from '../../dist/apps/cli/src/postgres/cluster.js';
import { findRedis } from './find-redis.mjs';
import { migrate } from '../../dist/libs/platform/src/migrate.js';

/** One Postgres for the run, with a migrated template that each test file clones. */
export default async function startPostgres() {
  process.env.TEST_REDIS_SERVER = findRedis();
  const cluster = await Cluster.open(
    mkdtempSync(join(tmpdir(), 'toolgate-test-')),
    randomBytes(16).toString('hex'),
  );
  const url = await cluster.start();
  globalThis.cluster = cluster;
  process.env.TEST_POSTGRES_URL = url;
  // Postgres is in a session of its own, where Ctrl-C does not reach it.
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.once(signal, () => void cluster.stop().then(() => process.exit(1)));

  const client = new pg.Client(url);
  await client.connect();
  await client.query('CREATE DATABASE migrated');
  await client.query('ALTER SYSTEM SET max_connections = 400');
  await client.end();
  await cluster.stop();
  await cluster.start(Number(new URL(url).port));
  await migrate(url.replace(/postgres$/, 'migrated'));
}
