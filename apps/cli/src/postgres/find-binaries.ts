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

async function majorOf(program: string, account?: Account): Promise<number> {
  const { ok, output } = await run(program, ['--version'], { account });
  return ok ? Number(/\d+/.exec(output)?.[0]) : 0;
}

async function search(major: number | undefined, account: Account | undefined): Promise<string | undefined> {
  for (const folder of candidates()) {
    if (!['initdb', 'pg_ctl', 'postgres'].every((name) => existsSync(join(folder, name)))) continue;
    // As the server's account, which may not be able to reach binaries under root's home.
    const found = await majorOf(join(folder, 'postgres'), account);
    if (major === undefined ? found >= oldestMajor : found === major) return folder;
  }
  return undefined;
}

/** pg_dump or pg_restore, for a server of this major version: its own if the machine has it, or else a newer one. */
export async function findClient(name: string, major: number): Promise<string> {
  let newer: string | undefined;
  for (const program of candidates()
    .map((folder) => join(folder, name))
    .filter((file) => existsSync(file))) {
    const found = await majorOf(program);
    if (found === major) return program;
    if (found > major) newer ??= program;
  }
  if (newer) return newer;
  throw new OperatorError(
    `This needs ${name} of Postgres ${major} or newer. Install Postgres's client programs, or name their folder in TOOLGATE_POSTGRES_BIN.`,
  );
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
