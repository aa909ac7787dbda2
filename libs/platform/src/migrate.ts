import { runner } from 'node-pg-migrate';
import pg from 'pg';
import { messageOf, OperatorError } from '#kernel';
import { connectionTo } from './database.js';
import { packageFile } from './package.js';

const quiet = (): void => undefined;

/** Brings the database up to this release. Replicas that start together apply each migration once. */
export async function migrate(url: string): Promise<void> {
  const client = new pg.Client(connectionTo(url)).on('error', quiet);
  const where = `${client.host}:${client.port}/${client.database ?? ''}`;
  await client.connect().catch((error: unknown) => {
    throw new OperatorError(
      `Cannot connect to Postgres at ${where} (${messageOf(error)}). Check DATABASE_URL.`,
    );
  });
  try {
    await checkServer(client);
    await runner({
      dbClient: client,
      dir: packageFile('prisma/migrations'),
      direction: 'up',
      migrationsTable: 'migrations',
      advisoryLockMode: 'wait',
      singleTransaction: true,
      logger: { info: quiet, warn: quiet, error: quiet },
    });
  } catch (error) {
    throw new OperatorError(`Cannot set up the database at ${where}: ${messageOf(error)}`);
  } finally {
    await client.end();
  }
}

async function checkServer(client: pg.Client): Promise<void> {
  const { rows } = await client.query<{ major: number; encoding: string }>(
    `SELECT current_setting('server_version_num')::int / 10000 AS major, current_setting('server_encoding') AS encoding`,
  );
  for (const { major, encoding } of rows) {
    if (major < 15) throw new Error(`Toolgate needs Postgres 15 or newer, and this is ${major}.`);
    if (encoding !== 'UTF8') throw new Error(`its encoding is ${encoding}, and Toolgate needs UTF8.`);
  }
}
