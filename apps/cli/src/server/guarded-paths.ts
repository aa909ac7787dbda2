import { existsSync, fstatSync, readdirSync, readlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Guarded } from '#connectors';
import type { Settings } from '#platform';
import { cacheFolder } from '../postgres/install-binaries.js';

/** Where this installation's secrets lie, which stdio servers must not read. */
export function guardedPaths({ dataDir, stdioFile, secretsDir, databaseUrl }: Settings): Guarded {
  const secrets = (): string[] =>
    [
      ...['secret-key', 'postgres-password', 'postgres'].map((name) => join(dataDir, name)),
      stdioFile,
      secretsDir,
      ...envFiles(),
      ...[...process.execArgv.join('\0').matchAll(/--env-file\S*?[=\0]([^\0]+)/g)].map(([, file]) => file),
      process.env.PGPASSFILE,
      process.env.PGSSLKEY,
      ...(databaseUrl ? new URL(databaseUrl).searchParams.getAll('sslkey') : []),
      // The first start prints the owner's key.
      ...[1, 2].map(fileBehind),
    ].flatMap((path) => (path ? resolve(path) : []));
  return { dataDir, cacheDir: cacheFolder, secrets };
}

/** In the working folder. A folder of such a name is Python's. */
function envFiles(): string[] {
  try {
    return readdirSync('.', { withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map(({ name }) => name)
      .filter((name) => /^\.env|\.env$/.test(name) && !/example|sample|template/.test(name));
  } catch {
    return ['.env'];
  }
}

function fileBehind(descriptor: number): string | undefined {
  const link = `/proc/self/fd/${descriptor}`;
  return existsSync(link) && fstatSync(descriptor).isFile() ? readlinkSync(link) : undefined;
}
