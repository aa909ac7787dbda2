import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDatabase, sql } from '../support/database.js';
import { root } from '../support/process.js';

const schema = readFileSync(join(root, 'prisma/schema.prisma'), 'utf8');

/** Columns, indexes and foreign keys: all that Prisma can describe. */
async function catalogOf(url: string) {
  const rows = await sql(
    url,
    `WITH t AS (
       SELECT oid, relname FROM pg_class
       WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition AND relname <> 'migrations')
     SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid)) AS fact
     FROM t JOIN pg_attribute ON attrelid = t.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
     WHERE attnum > 0 AND NOT attisdropped
     UNION ALL
     SELECT concat_ws(' ', relname, indisprimary, indisunique, substring(pg_get_indexdef(indexrelid) FROM 'USING.*'))
     FROM t JOIN pg_index ON indrelid = t.oid
     UNION ALL
     SELECT concat_ws(' ', relname, pg_get_constraintdef(c.oid)) FROM t JOIN pg_constraint c ON conrelid = t.oid WHERE contype = 'f'`,
  );
  return rows.map(({ fact }) => fact);
}

async function driftFrom(prismaSchema: string) {
  const [described, migrated] = [await createDatabase('template0'), await createDatabase()];
  await sql(
    described,
    execFileSync(process.execPath, [join(root, 'test/support/prisma-to-sql.mjs'), described], {
      input: prismaSchema,
      encoding: 'utf8',
    }),
  );
  const [wanted, found] = [await catalogOf(described), await catalogOf(migrated)];
  return [
    ...wanted.filter((fact) => !found.includes(fact)),
    ...found.filter((fact) => !wanted.includes(fact)),
  ];
}

test('schema.prisma and the migrations agree', async () => {
  expect(await driftFrom(schema)).toEqual([]);
});

test.each([
  ['a type', /(summary +)String/, '$1Int', 'summary'],
  ['nullability', /(label +String)\?/, '$1', 'label'],
  ['a missing column', /.*keyCheck.*/, '', 'key_check'],
  ['an index', '@@index([tool, id])', '', '(tool, id)'],
  ['uniqueness', /(hash +String) +@unique/, '$1', '(hash)'],
  ['a foreign key', 'onDelete: NoAction', 'onDelete: Cascade', 'CASCADE'],
])('the check sees a drift in %s', async (_, from, to, fact) => {
  expect(await driftFrom(schema.replace(from, to))).toContainEqual(expect.stringContaining(fact));
});
