import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { OperatorError } from '#kernel';
import { installBinaries, installedFolders } from './install-binaries.js';
import { run, type Account } from './run.js';

const oldestMajor = 15;

function foldersIn(parent: string, prefix: string): string[] {
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => name.startsWith(prefix)) : [];
  return names
    .sort()
    .reverse()
    .map((name) => join(parent, name, 'bin'));
}

function candidates(): string[] {
  const { TOOLGATE_POSTGRES_BIN, PATH = '' } = process.env;
  if (TOOLGATE_POSTGRES_BIN) return [resolve(TOOLGATE_POSTGRES_BIN)];
  return [
    ...PATH.split(delimiter).map((folder) => resolve(folder)),
    ...foldersIn('/usr/lib/postgresql', ''),
    ...foldersIn('/usr', 'pgsql-'),
    ...foldersIn('/opt/homebrew/opt', 'postgresql'),
    ...foldersIn('/usr/local/opt', 'postgresql'),
    ...installedFolders(),
  ];
}

async function search(major: number | undefined, account: Account | undefined): Promise<string | undefined> {
  for (const folder of candidates()) {
    if (!['initdb', 'pg_ctl', 'postgres'].every((name) => existsSync(join(folder, name)))) continue;
    // As the server's account, which may not be able to reach binaries under root's home.
    const { ok, output } = await run(join(folder, 'postgres'), ['--version'], { account });
    const found = ok ? Number(/\d+/.exec(output)?.[0]) : 0;
    if (major === undefined ? found >= oldestMajor : found === major) return folder;
  }
  return undefined;
}

/** A folder of Postgres binaries: of `major`, where a cluster already has one. Installs them if the machine has none. */
export async function findBinaries(major: number | undefined, account: Account | undefined): Promise<string> {
  const present = await search(major, account);
  if (present) return present;
  const cause = process.env.TOOLGATE_POSTGRES_BIN
    ? 'TOOLGATE_POSTGRES_BIN does not hold it'
    : await installBinaries(major);
  const installed = await search(major, account);
  if (installed) return installed;
  const wanted =
    major === undefined
      ? `Postgres ${oldestMajor} or newer is needed`
      : `The data was made by Postgres ${major}, which is needed to open it`;
  throw new OperatorError(
    `${wanted}, and ${cause ?? 'the copy that was installed does not run here'}. Install it, or set DATABASE_URL.`,
  );
}
