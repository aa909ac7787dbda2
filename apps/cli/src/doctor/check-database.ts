import type pg from 'pg';
import { limits, parts } from '#kernel';
import {
  connectionsOf,
  hasTable,
  isPooled,
  Keyring,
  lackOfRoom,
  pendingMigrations,
  placeOf,
  restoreMark,
  writeFaultMessages,
  writeFaultOf,
  writeProbe,
  WrongKey,
  type Settings,
} from '#platform';
import { unfinished } from '../server/database-state.js';
import { secretKeyOf } from '../server/open-platform.js';
import { checkReplication } from './check-replication.js';
import { check, fine, warning, type Finding, type Verdict } from './finding.js';

const connectionsEach = connectionsOf(parts);

const pooled = ` They pass a pooler in session mode, whose pool needs room too: a busy replica takes up to ${connectionsEach}.`;

/** It changes nothing, so it neither migrates nor sets a database up. */
export async function checkDatabase(client: pg.Client, settings: Settings): Promise<Finding[]> {
  const value = async (query: string): Promise<string> =>
    (await client.query<{ value: string }>(`SELECT (${query})::text AS value`)).rows[0]?.value ?? '';
  const isSetUp = await hasTable(client, 'installation');

  const checks: Record<string, () => Promise<Verdict>> = {
    async Postgres() {
      const pending = await pendingMigrations(client);
      if ((await value(`current_setting('transaction_read_only')`)) === 'on')
        throw new Error(writeFaultMessages.read_only);
      if (isSetUp)
        await client.query(writeProbe).catch((error: unknown) => {
          const fault = writeFaultOf(error);
          throw fault ? new Error(writeFaultMessages[fault]) : error;
        });
      if (await hasTable(client, restoreMark)) throw new Error(unfinished);
      if (pending.length > 0 && (await value(`has_schema_privilege('public', 'CREATE')`)) === 'false')
        throw new Error(
          'This user may not create tables, which the next start must. Make it the owner of the database.',
        );
      const state =
        pending.length > 0 ? `The next start applies ${pending.join(', ')}.` : 'Its tables are up to date.';
      return fine(
        `${parseFloat(await value(`current_setting('server_version')`))} at ${placeOf(client)}, ${client.ssl ? 'with' : 'without'} TLS. ${state}`,
      );
    },
    async Durability() {
      const off = await value(
        `SELECT string_agg(name, ' and ') FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`,
      );
      if (off)
        throw new Error(`Turn ${off} on. Otherwise a crash can lose the record of a call that was sent.`);
      return fine('Commits wait for the disk.');
    },
    Replication: () => checkReplication(client),
    async Connections() {
      const { databaseUrl, redisUrl } = settings;
      const lack =
        databaseUrl && isPooled(client) && (await lackOfRoom(databaseUrl, parts, redisUrl !== undefined, 1));
      if (lack) {
        // Replicas that run have their sessions already, and left room for doctor.
        const isRunning = await value(
          `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN "toolgate%'`,
        );
        if (isRunning === 'false') throw new Error(lack);
        return warning(`No other replica could start. ${lack}`);
      }
      const free = Number(
        await value(
          `current_setting('max_connections')::int - (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL)`,
        ),
      );
      return free < connectionsEach
        ? warning(
            `${free} are free, and a busy replica takes up to ${connectionsEach}. Raise max_connections.`,
          )
        : fine(`${free} are free.${isPooled(client) ? pooled : ''}`);
    },
    async Clock() {
      const skew = Math.abs(
        Math.round(Number(await value('1000 * extract(epoch FROM clock_timestamp())')) - Date.now()),
      );
      return skew > limits.clockSkewWarnedMs
        ? warning(
            `It is ${skew} ms from Postgres's. The times in this replica's records will be off by as much.`,
          )
        : fine("It agrees with Postgres's.");
    },
    async 'Secret key'() {
      const expected = isSetUp && (await value('SELECT key_check FROM installation'));
      if (!expected) return fine('The first start binds the database to it.');
      if (expected !== new Keyring(secretKeyOf(settings, false)).check) throw new WrongKey();
      return fine('It is the key of this database.');
    },
  };
  const findings: Finding[] = [];
  for (const [subject, run] of Object.entries(checks)) findings.push(await check(subject, run));
  return findings;
}
