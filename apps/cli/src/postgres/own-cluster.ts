import { dirname } from 'node:path';
import type pg from 'pg';
import { limits, OperatorError } from '#kernel';
import { connectTo, every, type Log, type Stop } from '#platform';
import type { Cluster } from './cluster.js';

/** Makes this process the one that restarts and stops the cluster. The claim is a lock that a crash releases. */
export async function ownCluster(cluster: Cluster, url: string, log: Log): Promise<Stop> {
  let claim: pg.Client | undefined;

  async function takeClaim(): Promise<void> {
    const client = (await connectTo(url)).on('error', () => (claim = undefined));
    const { rows } = await client.query<{ won: boolean }>(
      `SELECT pg_try_advisory_lock(hashtext('toolgate start')) AS won`,
    );
    if (rows[0]?.won) {
      claim = client;
      return;
    }
    await client.end();
    throw new OperatorError(
      `Another Toolgate is running on ${dirname(cluster.folder)}. Stop it, or set another TOOLGATE_DATA_DIR. Replicas share a DATABASE_URL.`,
    );
  }

  await takeClaim();
  const stopWatching = every(
    limits.databaseConnectMsMax,
    async () => {
      if (claim) return;
      if (!(await cluster.findRunning())) await cluster.start(Number(new URL(url).port));
      await takeClaim();
      log.warn('postgres_back');
    },
    (error) => log.error({ err: error }, 'postgres_down'),
  );
  return async () => {
    await stopWatching();
    await cluster.stop();
  };
}
