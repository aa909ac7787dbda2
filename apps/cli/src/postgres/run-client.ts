import type pg from 'pg';
import { OperatorError } from '#kernel';
import { findClient } from './find-binaries.js';
import { causeIn, run, type Transfer } from './run.js';

/** Runs pg_dump or pg_restore on the database that `client` is connected to. */
export async function runClient(
  name: string,
  client: pg.Client,
  url: string,
  args: readonly string[],
  transfer: Transfer,
): Promise<void> {
  const { rows } = await client.query<{ server_version_num: string }>('SHOW server_version_num');
  const program = await findClient(name, Math.floor(Number(rows[0]?.server_version_num) / 10_000));
  // Every user of a machine can read a program's arguments.
  const bare = Object.assign(new URL(url), { password: '' });
  if (bare.searchParams.has('password')) bare.searchParams.delete('password');
  const own = Object.entries(process.env).filter(([variable]) => /^(PG|PATH$|HOME$)/.test(variable));
  const env = { ...Object.fromEntries(own), PGPASSWORD: client.password ?? undefined };
  // Only the program stops, so that the command still tidies up.
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
  const all = ['--no-password', '--no-owner', '--no-acl', `--dbname=${bare.href}`, ...args];
  const { ok, output } = await run(program, all, { env, signal: stopping.signal, transfer });
  if (!ok) throw new OperatorError(stopping.signal.aborted ? 'Interrupted.' : causeIn(output));
}
