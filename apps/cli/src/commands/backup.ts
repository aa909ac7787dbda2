import { createWriteStream, existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { OperatorError } from '#kernel';
import {
  connectTo,
  findStrayPartitions,
  hasTable,
  Keyring,
  placeOf,
  readSettings,
  WrongKey,
} from '#platform';
import { encryptDump } from '../backup/encryption.js';
import { selectForDump } from '../backup/select-objects.js';
import { print, say } from '../client/print.js';
import { CliError, exitCodes } from '../exit.js';
import { findClientFor, runClient } from '../postgres/run-client.js';
import { Lifetime } from '../server/lifetime.js';
import { openDatabase, secretKeyOf } from '../server/open-platform.js';

export async function backup(name: string, options: { json?: boolean }): Promise<void> {
  const [settings, lifetime, file] = [readSettings(process.env), new Lifetime(), resolve(name)];
  if (existsSync(file))
    throw new OperatorError(`${file} exists. Choose another name, so that no backup is lost.`);
  if (!existsSync(dirname(file))) throw new CliError(`There is no folder ${dirname(file)}.`, exitCodes.usage);
  // Under another name until it is whole.
  const draft = `${file}.${process.pid}.partial`;
  writeFileSync(draft, '', { mode: 0o600, flag: 'wx' });
  try {
    const url = await openDatabase(settings, lifetime, 'visit');
    const client = await connectTo(url);
    lifetime.add(() => client.end());
    const [stray] = await findStrayPartitions(client);
    if (stray)
      throw new OperatorError(
        `The backup would miss the partition ${stray}. Start Toolgate once, which moves it to the schema public.`,
      );
    if (!(await hasTable(client, 'installation')))
      throw new OperatorError(`${placeOf(client)} holds no Toolgate data.`);
    const keyring = new Keyring(secretKeyOf(settings, false));
    const snapshot = await snapshotUnder(keyring, client);
    const args = ['--format=custom', `--snapshot=${snapshot}`, ...(await selectForDump(client))];
    const program = await findClientFor('pg_dump', client);
    await runClient(program, client, url, args, (_, dump) =>
      pipeline(encryptDump(keyring, dump), createWriteStream(draft, { flags: 'r+', flush: true })),
    );
    renameSync(draft, file);
    const key = settings.secretKey ? 'TOOLGATE_SECRET_KEY' : join(settings.dataDir, 'secret-key');
    print({ file, bytes: statSync(file).size, error: undefined }, options, () =>
      say(`Wrote ${file}. It is encrypted, and only ${key} opens it. Keep the two apart.`),
    );
  } finally {
    rmSync(draft, { force: true });
    await lifetime.end();
  }
}

/** A snapshot in which this is the database's key, so that a rotation cannot come between the check and the dump. */
async function snapshotUnder(keyring: Keyring, client: pg.Client): Promise<string> {
  await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
  const { rows } = await client.query<{ key_check: string; snapshot: string }>(
    'SELECT key_check, pg_export_snapshot() AS snapshot FROM installation',
  );
  if (rows[0]?.key_check !== keyring.check) throw new WrongKey();
  return rows[0].snapshot;
}
