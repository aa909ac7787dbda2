import type pg from 'pg';
import { isOwnName, partitionSuffix } from '#platform';

/**
 * The arguments with which pg_dump leaves out other programs' data, and the queue, which a restore empties anyway.
 * Naming our tables instead would leave out our functions.
 */
export async function selectForDump(client: pg.Client): Promise<string[]> {
  // A sequence goes with its table.
  const { rows } = await client.query<{ pattern: string; name: string }>(
    `SELECT format('public.%I', c.relname) AS pattern, coalesce(owner.relname, c.relname) AS name FROM pg_class c
     LEFT JOIN pg_depend ON c.relkind = 'S' AND (classid, objid, refclassid) = (c.tableoid, c.oid, c.tableoid)
     LEFT JOIN pg_class owner ON owner.oid = refobjid
     WHERE c.relnamespace = 'public'::regnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')`,
  );
  const others = rows.filter(({ name }) => !isOwnName(name));
  return ['--schema=public', ...others.map(({ pattern }) => `--exclude-table=${pattern}`)];
}

/**
 * From the output of `pg_restore --list --verbose`: the list of Toolgate's own entries, and the tables of other programs.
 * A dump can also hold extensions and functions that Toolgate's user may not create.
 */
export function selectForRestore(listing: string): { list: string; otherTables: string[] } {
  const entries = [...listing.matchAll(/^(\d+); \d+ \d+ (.*)(?:\n;\tdepends on: (.*))?/gm)];
  const schemas = new Set(entries.filter(([, , title]) => title?.startsWith('SCHEMA ')).map(([, id]) => id));
  const kept = new Set<string>();
  const otherTables: string[] = [];
  // An entry comes after those that it depends on.
  for (const [, id = '', title = '', dependencies] of entries) {
    const [, kind, schema, name = ''] =
      /^(TABLE(?! DATA| ATTACH)|VIEW|FUNCTION) (\S+) ([^ (]+)/.exec(title) ?? [];
    const parents = dependencies?.split(' ').filter((parent) => !schemas.has(parent)) ?? [];
    const isOwn = kind
      ? isOwnName(name) && (schema === 'public' || partitionSuffix.test(name))
      : parents.length > 0 && parents.every((parent) => kept.has(parent));
    if (isOwn) kept.add(id);
    else if (kind === 'TABLE' && schema !== 'bullmq') otherTables.push(`${schema}.${name}`);
  }
  return { list: [...kept].map((id) => `${id};\n`).join(''), otherTables };
}
