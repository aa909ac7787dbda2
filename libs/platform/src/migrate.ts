import { readdirSync } from 'node:fs';
import { parse } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runner } from 'node-pg-migrate';
import type pg from 'pg';
import { codeOf, limits, messageOf, OperatorError } from '#kernel';
import { connectTo, placeOf } from './connect-to.js';
import { findStrayPartitions, migrationsFolder } from './own-objects.js';
import { packageVersion } from './package.js';

const quiet = (): void => undefined;

/** A deadlock, and a lock that was not free in time. */
const lockFailures = ['40P01', '55P03'];

/** A table that is there from the start of a restore until its open calls are settled. */
export const restoreMark = 'restore_unfinished';

export const hasTable = async (client: pg.Client, name: string): Promise<boolean> =>
  (await client.query('SELECT WHERE to_regclass($1) IS NOT NULL', [name])).rowCount === 1;

/** Brings the database up to this release. Replicas that start together apply each migration once. */
export async function migrate(url: string, onWait?: () => void): Promise<void> {
  const client = await connectTo(url);
  try {
    await pendingMigrations(client);
    await client.query(`SET lock_timeout = ${limits.migrationLockMsMax}`);
    while (!(await applyMigrations(client))) {
      onWait?.();
      await sleep(limits.migrationPauseMs);
    }
  } catch (error) {
    throw new OperatorError(`Cannot set up the database at ${placeOf(client)}: ${messageOf(error)}`);
  } finally {
    await client.end();
  }
}

/** False where it lost the tables to another: an older replica that goes on writing, a backup, or a replica that migrates. */
async function applyMigrations(client: pg.Client): Promise<boolean> {
  try {
    for (const partition of await findStrayPartitions(client))
      await client.query(`ALTER TABLE IF EXISTS ${partition} SET SCHEMA public`);
    await runner({
      dbClient: client,
      dir: migrationsFolder,
      direction: 'up',
      migrationsTable: 'migrations',
      advisoryLockMode: 'wait',
      singleTransaction: true,
      logger: { info: quiet, warn: quiet, error: quiet },
    });
  } catch (error) {
    if (lockFailures.includes(codeOf(error) ?? '')) return false;
    throw error;
  }
  return true;
}

/** Changes nothing. Throws where this release cannot use the database. */
export async function pendingMigrations(client: pg.Client): Promise<string[]> {
  const { rows } = await client.query<{ major: number; encoding: string }>(
    `SELECT current_setting('server_version_num')::int / 10000 AS major, current_setting('server_encoding') AS encoding`,
  );
  for (const { major, encoding } of rows) {
    if (major < 15) throw new Error(`Toolgate needs Postgres 15 or newer, and this is ${major}.`);
    if (encoding !== 'UTF8') throw new Error(`its encoding is ${encoding}, and Toolgate needs UTF8.`);
  }
  if ((await hasTable(client, restoreMark)) && !(await hasTable(client, 'installation')))
    throw new Error('a restore into it was cut off, and loaded nothing. Run toolgate restore FILE again.');
  // Called for its refusal of tables in another schema.
  await findStrayPartitions(client);
  const applied = (await hasTable(client, 'migrations'))
    ? (await client.query<{ name: string }>('SELECT name FROM migrations')).rows.map(({ name }) => name)
    : [];
  return migrationsAfter(applied);
}

/** Throws where one of `applied` is unknown to this release. */
export function migrationsAfter(applied: readonly string[]): string[] {
  const known = readdirSync(migrationsFolder).map((file) => parse(file).name);
  const unknown = applied.find((name) => !known.includes(name));
  if (unknown)
    throw new Error(
      `it has the migration ${unknown}, so it belongs to a newer Toolgate than ${packageVersion}, or to another program. Nothing was changed. Upgrade Toolgate, or restore a backup from before the upgrade.`,
    );
  return known.filter((name) => !applied.includes(name));
}
