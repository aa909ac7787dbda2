import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type pg from 'pg';
import { OperatorError } from '#kernel';
import { packageFile } from './package.js';

export const migrationsFolder = packageFile('prisma/migrations');

function namesLike(pattern: RegExp): (name: string) => boolean {
  let names: Set<string> | undefined;
  return (name) =>
    (names ??= new Set(
      readdirSync(migrationsFolder).flatMap(
        (file) => readFileSync(join(migrationsFolder, file), 'utf8').match(pattern) ?? [],
      ),
    )).has(name);
}

const isTable = namesLike(
  /(?<=^CREATE (UNLOGGED |OR REPLACE )?(TABLE|VIEW) |^ALTER TABLE \w+ RENAME TO )\w+/gm,
);
const isPartitioned = namesLike(/(?<=^CREATE TABLE )\w+(?= \(\n( .*\n|\n)+\) PARTITION BY)/gm);
const isFunction = namesLike(/(?<=^CREATE (OR REPLACE )?FUNCTION )\w+/gm);

/** Whether Toolgate makes a table, a partition or a view of this name. A database may hold other programs' too. */
export const isOwnTable = (name: string): boolean =>
  name === 'migrations' || isTable(name) || isPartitioned(name.replace(/_(default|\d{4}_\d\d)$/, ''));

/** Migration 0002 makes a function `queue_…` for each sealed table. */
export const isOwnFunction = (name: string): boolean =>
  isFunction(name) || (name.startsWith('queue_') && isTable(name.slice('queue_'.length)));

/**
 * Release 0.1.0 made tables in the first schema of the user's search path, where this one does not look. Returns the
 * partitions that are there, and throws where all the tables are.
 */
export async function findStrayPartitions(client: pg.Client): Promise<string[]> {
  const { rows } = await client.query<{ schema: string; name: string; partition: boolean }>(
    `SELECT relnamespace::regnamespace::text AS schema, relname AS name, relispartition AS partition FROM pg_class
     WHERE relkind = 'r' AND relnamespace <> 'public'::regnamespace AND (
       pg_partition_root(oid) IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
       OR relname = 'installation' AND to_regclass('installation') IS NULL AND to_regclass('migrations') IS NOT NULL)`,
  );
  const strays = rows.filter(({ name }) => isOwnTable(name));
  const table = strays.find(({ partition }) => !partition);
  if (table)
    throw new OperatorError(
      `An earlier start made Toolgate's tables in the schema ${table.schema}, which came before public in the search path. Toolgate uses only public. It never ran on them, so drop them and public.migrations, or use a new database.`,
    );
  return strays.map(({ schema, name }) => `${schema}.${name}`);
}
