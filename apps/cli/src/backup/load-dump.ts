import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { codeOf, messageOf, OperatorError } from '#kernel';
import { connectTo, isOwnTable, migrationsAfter, placeOf, restoreMark } from '#platform';
import { remark } from '../client/print.js';
import { findClientFor, runClient } from '../postgres/run-client.js';
import { causeIn, run } from '../postgres/run.js';
import { rehearse } from './rehearse.js';
import { selectForRestore } from './select-objects.js';

/** Loads Toolgate's own objects from a dump, all or none, into a database that has none of them. */
export async function loadDump(readDump: () => AsyncIterable<Buffer>, url: string): Promise<void> {
  const feed = (input: Writable): Promise<void> =>
    pipeline(readDump(), input).catch((error: unknown) => {
      // pg_restore has stopped reading, and says why itself.
      if (!/^(EPIPE|ECONNRESET|ERR_STREAM_)/.test(codeOf(error) ?? '')) throw error;
    });
  const client = await connectTo(url);
  const folder = mkdtempSync(join(tmpdir(), 'toolgate-'));

  function only(ids: readonly string[]): string {
    writeFileSync(join(folder, 'list'), ids.map((id) => `${id};\n`).join(''));
    return `--use-list=${join(folder, 'list')}`;
  }

  try {
    const { rows } = await client.query<{ name: string }>(
      `SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'`,
    );
    const taken = rows.find(({ name }) => isOwnTable(name));
    if (taken)
      throw new OperatorError(
        `${placeOf(client)} is not empty: it has the table ${taken.name}. Restore into a new database, or a new TOOLGATE_DATA_DIR.`,
      );
    await client.query(`CREATE TABLE IF NOT EXISTS ${restoreMark} ()`);
    const program = await findClientFor('pg_restore', client);
    const inspect = (...args: string[]): Promise<string> => outputOf(program, args, feed);
    checkRelease(await inspect('--data-only', '--schema=public', '--table=migrations', '--file=-'));
    const { ids, others } = selectForRestore(await inspect('--list', '--verbose'));
    const definitions = [
      '--schema-only',
      '--verbose',
      '--no-owner',
      '--no-acl',
      '--no-tablespaces',
      '--file=-',
    ];
    const skipped = await rehearse(client, await inspect(...definitions, only(ids)));
    const loadable = ids.filter((id) => !skipped.some((entry) => entry.id === id));
    await runClient(program, client, url, ['--single-transaction', only(loadable)], feed);
    const leftOut = [...others, ...skipped.flatMap(({ note }) => note ?? [])];
    if (leftOut.length > 0) remark(`Left out, since they are not Toolgate's: ${leftOut.join(', ')}.`);
    // A dump holds no statistics, without which searches read whole tables.
    await client.query('ANALYZE');
  } finally {
    rmSync(folder, { recursive: true, force: true });
    await client.end();
  }
}

async function outputOf(
  program: string,
  args: string[],
  feed: (input: Writable) => Promise<void>,
): Promise<string> {
  let printed = '';
  const { ok, output } = await run(program, args, {
    transfer: async (input, stdout) => void ([printed] = await Promise.all([text(stdout), feed(input)])),
  });
  if (!ok) throw new OperatorError(causeIn(output));
  return printed;
}

/** The tables of a newer release would be taken for another program's, and left out. */
function checkRelease(migrationRows: string): void {
  const applied = migrationRows.match(/(?<=^\d+\t)[^\t\n]+/gm);
  if (!applied) throw new OperatorError('The backup holds no Toolgate data.');
  try {
    migrationsAfter(applied);
  } catch (error) {
    throw new OperatorError(`Cannot restore the backup: ${messageOf(error)}`);
  }
}
