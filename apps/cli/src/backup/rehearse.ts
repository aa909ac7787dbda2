import type pg from 'pg';
import { codeOf, messageOf, OperatorError } from '#kernel';

/** An object, a table, a function or a schema that does not exist. */
const missing = ['42704', '42P01', '42883', '3F000'];
const schemaExists = '42P06';

export interface Skipped {
  readonly id: string;
  /** What to tell the operator, unless nothing is lost by it or another entry says it. */
  readonly note?: string;
}

/**
 * Tries each entry of a `pg_restore --verbose --schema-only` script, undoes it all, and returns those that cannot load.
 * A DBA's index, trigger or policy on one of our tables may need what the backup left out, and must not stop a restore.
 */
export async function rehearse(client: pg.Client, script: string): Promise<Skipped[]> {
  const [, ...entries] = script.replace(/^\\unrestrict .*/m, '').split(/^(?=-- TOC entry \d+ )/m);
  const skipped: Skipped[] = [];
  await client.query('BEGIN; SET LOCAL check_function_bodies = off');
  try {
    for (const entry of entries) {
      const [, id = '', name, kind = ''] = /(\d+).*?^-- Name: (.*?); Type: (.*?);/ms.exec(entry) ?? [];
      try {
        await client.query(`SAVEPOINT entry;\n${entry}\nRELEASE entry`);
      } catch (error) {
        const [code = '', what] = [codeOf(error), `${kind.toLowerCase()} ${name} (${messageOf(error)})`];
        if (![...missing, schemaExists].includes(code))
          throw new OperatorError(`Cannot restore the ${what}.`);
        if (/^(TABLE|VIEW|FUNCTION)$/.test(kind))
          throw new OperatorError(
            `Cannot restore the ${what}. Create what it needs in this database, and restore again.`,
          );
        await client.query('ROLLBACK TO entry');
        skipped.push({ id, note: /^(SCHEMA|COMMENT|INDEX ATTACH)$/.test(kind) ? undefined : what });
      }
    }
    return skipped;
  } finally {
    await client.query('ROLLBACK');
  }
}
