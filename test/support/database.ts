import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { findClient } from '../../apps/cli/src/postgres/find-binaries.js';
import { until } from './until.js';

export async function sql(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The path of one of Postgres's programs, such as pg_dump, that suits the server at `url`. */
export async function programFor(name: string, url: string) {
  const [{ server_version: version }] = await sql(url, 'SHOW server_version');
  return findClient(name, parseInt(version));
}

export async function createDatabase(template = 'migrated') {
  const server = process.env.TEST_POSTGRES_URL!;
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await sql(server, `CREATE DATABASE ${name} TEMPLATE ${template}`);
  return server.replace(/postgres$/, name);
}

/** Every row of every table, as text: for showing that something is stored nowhere. */
export async function dump(url: string) {
  const tables = await sql(
    url,
    `SELECT format('%I.%I', schemaname, relname) AS name FROM pg_stat_user_tables`,
  );
  const rows = await sql(
    url,
    tables.map(({ name }) => `SELECT t::text AS row FROM ${name} t`).join(' UNION ALL '),
  );
  return rows.map(({ row }) => row).join('\n');
}

/** Runs statements as a superuser who has switched every trigger off. */
export const tamper = (url: string, statements: string) =>
  sql(url, `SET session_replication_role = replica; ${statements}`);

export const allSealed = (url: string) =>
  until(async () => (await sql(url, 'SELECT FROM seal_queue LIMIT 1')).length === 0);

/** Makes a trigger's function let rows pass. Dropping it would lock every partition, and can deadlock with the gateway. */
export const disarm = (url: string, name: string) =>
  sql(
    url,
    `CREATE OR REPLACE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$`,
  );
