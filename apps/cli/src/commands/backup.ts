import { existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { OperatorError } from '#kernel';
import { connectTo, hasTable, placeOf, readSettings } from '#platform';
import { print, say } from '../client/print.js';
import { CliError, exitCodes } from '../exit.js';
import { runClient } from '../postgres/run-client.js';
import { Lifetime } from '../server/lifetime.js';
import { openDatabase } from '../server/open-platform.js';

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
    if (!(await hasTable(client, 'installation')))
      throw new OperatorError(`${placeOf(client)} holds no Toolgate data.`);
    await runClient('pg_dump', client, url, ['--format=custom', `--file=${draft}`]);
    renameSync(draft, file);
    const key = settings.secretKey ? 'TOOLGATE_SECRET_KEY' : join(settings.dataDir, 'secret-key');
    print({ file, bytes: statSync(file).size, error: undefined }, options, () =>
      say(`Wrote ${file}. Restoring it also needs ${key}, which is not in it. Keep the two apart.`),
    );
  } finally {
    rmSync(draft, { force: true });
    await lifetime.end();
  }
}
