import { chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../../apps/cli/src/postgres/cluster.js';
import { run, serverAccount } from '../../apps/cli/src/postgres/run.js';
import { programFor, sql } from './database.js';
import { scratchFolder } from './process.js';
import { relayTo } from './relay.js';
import { until } from './until.js';

/** A Postgres that one test may stop. */
export async function ownPostgres(folder = join(scratchFolder(), 'postgres')) {
  const cluster = await Cluster.open(folder, 'password-of-this-test');
  const url = await cluster.start();
  return {
    url,
    crash: () => cluster.stop('immediate'),
    restart: () => cluster.start(Number(new URL(url).port)),
  };
}

async function configure(url: string, setting: string) {
  await sql(url, `ALTER SYSTEM SET ${setting}`);
  await sql(url, 'SELECT pg_reload_conf()');
}

/** A streaming standby of an `ownPostgres`. With a synchronous one, a commit waits until the standby has it. */
export async function standbyOf(primaryUrl: string, mode: 'sync' | 'async') {
  const folder = join(scratchFolder(), 'postgres');
  const copied = await run(await programFor('pg_basebackup', primaryUrl), [
    `--dbname=${primaryUrl}`,
    `--pgdata=${join(folder, 'data')}`,
    '--write-recovery-conf',
    '--checkpoint=fast',
    '--no-sync',
  ]);
  if (!copied.ok) throw new Error(`pg_basebackup failed: ${copied.output}`);
  const account = serverAccount();
  if (account)
    for (const name of ['.', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })])
      chownSync(join(folder, name), account.uid, account.gid);

  const standby = await ownPostgres(folder);
  await configure(standby.url, `wal_retrieve_retry_interval = '100ms'`);
  // The copy has the primary's setting, with which it would wait for a standby of its own once promoted.
  await configure(standby.url, `synchronous_standby_names = ''`);
  if (mode === 'sync') await configure(primaryUrl, `synchronous_standby_names = '*'`);

  /** Waits until the standby is connected, and has all that is committed now. */
  async function catchUp() {
    const [{ lsn }] = await sql(primaryUrl, 'SELECT pg_current_wal_flush_lsn() AS lsn');
    const caughtUp = 'SELECT FROM pg_stat_replication WHERE flush_lsn >= $1 AND sync_state = $2';
    await until(async () => (await sql(primaryUrl, caughtUp, [lsn, mode])).length > 0);
  }
  await catchUp();
  return { ...standby, catchUp, promote: () => sql(standby.url, 'SELECT pg_promote()') };
}

/** A primary and its synchronous standby, behind one address. */
export async function replicatedPostgres(settings: string[] = []) {
  let primary = await ownPostgres();
  for (const setting of settings) await configure(primary.url, setting);
  await primary.crash();
  await primary.restart();
  let standby = await standbyOf(primary.url, 'sync');
  const relay = await relayTo(primary.url);
  return {
    url: relay.url,
    crash: () => primary.crash(),
    restart: () => primary.restart().then(standby.catchUp),
    /** Crashes the primary, promotes the standby, and gives that a standby of its own. */
    async failOver() {
      await primary.crash();
      await standby.promote();
      relay.switchTo(standby.url);
      primary = standby;
      standby = await standbyOf(primary.url, 'sync');
    },
    async close() {
      relay.close();
      await Promise.all([primary.crash(), standby.crash()]);
    },
  };
}
