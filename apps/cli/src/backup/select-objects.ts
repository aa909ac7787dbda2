import type pg from 'pg';
import { isOwnFunction, isOwnTable } from '#platform';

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
  const others = rows.filter(({ name }) => !isOwnTable(name));
  return ['--schema=public', ...others.map(({ pattern }) => `--exclude-table=${pattern}`)];
}

/**
 * From the output of `pg_restore --list --verbose`: the ids of Toolgate's own entries, and the names of other programs'
 * tables and of what ties ours to them. A dump can also hold extensions and functions that Toolgate's user may not create.
 */
export function selectForRestore(listing: string): { ids: string[]; others: string[] } {
  const entries = [...listing.matchAll(/^(\d+); \d+ \d+ (.*)(?:\n;\tdepends on: (.*))?/gm)];
  const schemas = new Set(entries.filter(([, , title]) => title?.startsWith('SCHEMA ')).map(([, id]) => id));
  const partitions = new Set(listing.match(/(?<= TABLE ATTACH )\S+ \S+/g));
  const kept = new Set<string>();
  const others: string[] = [];
  // An entry comes after those that it depends on.
  for (const [, id = '', title = '', dependencies] of entries) {
    const [, kind, schema, name = ''] =
      /^(TABLE(?! DATA| ATTACH)|VIEW|FUNCTION) (\S+) ([^ (]+)/.exec(title) ?? [];
    const needs = dependencies?.split(' ') ?? [];
    const parents = needs.filter((parent) => !schemas.has(parent));
    // Release 0.1.0 made new partitions in the first schema of the search path.
    const isAstray = schema !== 'public' && partitions.has(`${schema} ${name}`);
    const isOwn = kind
      ? (kind === 'FUNCTION' ? isOwnFunction : isOwnTable)(name) && (schema === 'public' || isAstray)
      : parents.length > 0 && parents.every((parent) => kept.has(parent));
    if (isOwn) for (const each of isAstray ? [...needs, id] : [id]) kept.add(each);
    else if (kind === 'TABLE' && schema !== 'bullmq') others.push(`${schema}.${name}`);
    else if (parents.some((parent) => kept.has(parent))) {
      const [, added, words] =
        /^(INDEX|TRIGGER|POLICY|RULE|FK CONSTRAINT) public (.*) \S*$/.exec(title) ?? [];
      if (added) others.push(`${added.toLowerCase()} ${words}`);
    }
  }
  return { ids: [...kept], others };
}
