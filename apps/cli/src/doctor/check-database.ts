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
  replicasBeside,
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

/** What the next start needs: whether it does, the expression that checks it, and what it is for. */
const privilegesFor = (pending: readonly string[], { redisUrl }: Settings): [boolean, string, string][] => [
  [true, `has_schema_privilege('public', 'USAGE')`, 'use the schema public'],
  [
    true,
    `has_schema_privilege('public', 'CREATE')`,
    "create tables, which migrations and each month's partitions need",
  ],
  [
    pending.includes('0006_imported_versions'),
    `has_database_privilege(current_database(), 'TEMPORARY')`,
    'create temporary objects, which the next start must (TEMPORARY on the database)',
  ],
  // BullMQ needs both at every start, even where its schema and tables exist.
  [
    !redisUrl,
    `has_database_privilege(current_database(), 'CREATE')`,
    "create the queue's schema, which a start without Redis must (CREATE on the database)",
  ],
  [
    !redisUrl,
    `has_schema_privilege(to_regnamespace('bullmq')::oid, 'CREATE')`,
    "create tables in the queue's schema bullmq, which a start without Redis must",
  ],
];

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
      for (const [isNeeded, isGranted, what] of privilegesFor(pending, settings))
        if (isNeeded && (await value(isGranted)) === 'false')
          throw new Error(`This user may not ${what}. Make it the owner of the database.`);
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
      if (databaseUrl && isPooled(client)) {
        const running = await replicasBeside(client);
        const lack = await lackOfRoom(databaseUrl, parts, redisUrl !== undefined, {
          replicas: running + 1,
          held: 1,
        });
        if (lack && running === 0) throw new Error(lack);
        // Replicas that run have their sessions already, and left room for doctor.
        if (lack) return warning(`No other replica could start. ${lack}`);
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
