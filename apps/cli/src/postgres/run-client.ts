import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type pg from 'pg';
import { OperatorError } from '#kernel';
import {
  postgresUrlOf,
  readPostgresAuth,
  readPostgresTls,
  trustedCas,
  unsupportedVariables,
} from '#platform';
import { findClient } from './find-binaries.js';
import { causeIn, run, type Transfer } from './run.js';

/** What every libpq knows, besides the address and the security settings. It refuses any parameter that it does not know. */
const passedOn =
  /^(options|(fallback_)?application_name|connect_timeout|keepalives(_(idle|interval|count))?|tcp_user_timeout)$/;

/** Where `client` went, without the password: every user of a machine can read a program's arguments. */
function addressOf({ host, port, user = '', database = '' }: pg.Client, url: string): string {
  const pairs = Object.entries({ host, port, user }).map(
    ([name, value]) => `${name}=${encodeURIComponent(value)}`,
  );
  for (const [name, value] of postgresUrlOf(url).searchParams)
    if (passedOn.test(name)) pairs.push(`${name}=${encodeURIComponent(value)}`);
  return `postgres:///${encodeURIComponent(database)}?${pairs.join('&')}`;
}

export async function findClientFor(name: string, client: pg.Client): Promise<string> {
  const { rows } = await client.query<{ server_version_num: string }>('SHOW server_version_num');
  return findClient(name, Math.floor(Number(rows[0]?.server_version_num) / 10_000));
}

/** Runs pg_dump or pg_restore, as `findClientFor` found it, on the database that `client` is connected to. */
export async function runClient(
  program: string,
  client: pg.Client,
  url: string,
  args: readonly string[],
  transfer: Transfer,
): Promise<void> {
  const { channelBinding, requireAuth } = readPostgresAuth(url, process.env);
  if (requireAuth && parseInt((await run(program, ['--version'])).output.replace(/^\D+/, '')) < 16)
    process.stderr.write(
      `${basename(program)} ignores require_auth before version 16, so only Toolgate's own connection was checked. channel_binding=require covers both.\n`,
    );
  const own = Object.entries(process.env).filter(
    ([variable]) => /^(PG|PATH$|HOME$)/.test(variable) && !unsupportedVariables.includes(variable),
  );
  // Only the program stops, so that the command still tidies up.
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
  const all = ['--no-password', '--no-owner', '--no-acl', `--dbname=${addressOf(client, url)}`, ...args];
  const folder = mkdtempSync(join(tmpdir(), 'toolgate-'));
  try {
    const env = {
      ...Object.fromEntries(own),
      ...tlsService(url, folder),
      PGCHANNELBINDING: channelBinding,
      PGREQUIREAUTH: requireAuth,
      PGPASSWORD: client.password ?? undefined,
    };
    const { ok, output } = await run(program, all, { env, signal: stopping.signal, transfer });
    if (!ok) throw new OperatorError(stopping.signal.aborted ? 'Interrupted.' : causeIn(output));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives libpq the TLS settings as the server reads them. They go in a service file, since `sslpassword` has no variable. */
function tlsService(url: string, folder: string): NodeJS.ProcessEnv {
  const { sslnegotiation, ...tls } = readPostgresTls(url, process.env);
  // Before version 16, libpq takes `system` for the name of a file.
  if (tls.sslrootcert === 'system')
    writeFileSync((tls.sslrootcert = join(folder, 'cas.pem')), trustedCas(process.env));
  const lines = Object.entries(tls).flatMap(([name, value]) => (value ? `${name}=${value}\n` : []));
  const file = join(folder, 'service.conf');
  writeFileSync(file, `[toolgate]\n${lines.join('')}`, { mode: 0o600 });
  // Before version 17, libpq ignores the last variable, and would refuse its parameter.
  return {
    PGSERVICEFILE: file,
    PGSERVICE: 'toolgate',
    PGSSLROOTCERT: undefined,
    PGSSLNEGOTIATION: sslnegotiation,
  };
}
