import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type pg from 'pg';
import { OperatorError } from '#kernel';
import { packageFile } from './package.js';

export const migrationsFolder = packageFile('prisma/migrations');

/** The end of a partition's name. The rest is its table's. */
export const partitionSuffix = /_(default|\d{4}_\d\d)$/;

let names: Set<string> | undefined;

/** Whether Toolgate makes a table, a view or a function of this name. A database may hold other programs' too. */
export function isOwnName(name: string): boolean {
  names ??= new Set(
    readdirSync(migrationsFolder).flatMap(
      (file) =>
        readFileSync(join(migrationsFolder, file), 'utf8').match(
          /(?<=^CREATE (UNLOGGED |OR REPLACE )?(TABLE|VIEW|FUNCTION) |RENAME TO )\w+/gm,
        ) ?? [],
    ),
  ).add('migrations');
  // Migration 0002 makes a function `queue_…` for each sealed table.
  return [name, name.replace(partitionSuffix, ''), name.replace(/^queue_/, '')].some((each) =>
    names?.has(each),
  );
}

/** An earlier release made its tables in the first schema of the user's search path, where this one does not look. */
export async function refuseMisplacedTables(client: pg.Client): Promise<void> {
  const { rows } = await client.query<{ schema: string; name: string; partition: boolean }>(
    `SELECT relnamespace::regnamespace::text AS schema, relname AS name, relispartition AS partition FROM pg_class
     WHERE relkind = 'r' AND relnamespace <> 'public'::regnamespace AND (
       pg_partition_root(oid) IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
       OR relname = 'installation' AND to_regclass('installation') IS NULL AND to_regclass('migrations') IS NOT NULL)`,
  );
  const misplaced = rows.filter(({ name }) => isOwnName(name));
  const [first] = misplaced;
  if (!first) return;
  const moves = misplaced.map(({ schema, name }) => `ALTER TABLE ${schema}.${name} SET SCHEMA public;`);
  const cause = `tables in the schema ${first.schema}, which came before public in the search path. Toolgate uses only public.`;
  throw new OperatorError(
    first.partition
      ? `An earlier start made some of Toolgate's ${cause} Move them: ${moves.join(' ')}`
      : `An earlier start made Toolgate's ${cause} It never ran on them, so drop them and public.migrations, or use a new database.`,
  );
}
