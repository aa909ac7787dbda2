import type pg from 'pg';
import { fine, warning, type Verdict } from './finding.js';

export interface Replication {
  /** synchronous_standby_names. */
  readonly names: string;
  /** synchronous_commit. */
  readonly commit: string;
  /** The sync_state of each connected standby. It is null for a user without pg_monitor. */
  readonly standbys: readonly (string | null)[];
}

const loss =
  'loses the newest records, idempotency keys and revocations for good, and a repeated write can then run twice.';

export async function checkReplication(client: pg.Client): Promise<Verdict> {
  const { rows } = await client.query<Replication>(
    `SELECT current_setting('synchronous_standby_names') AS names, current_setting('synchronous_commit') AS commit,
       array(SELECT sync_state FROM pg_stat_replication) AS standbys`,
  );
  return judgeReplication(rows[0] ?? { names: '', commit: '', standbys: [] });
}

export function judgeReplication({ names, commit, standbys }: Replication): Verdict {
  if (names === '' && standbys.length === 0)
    return fine(`No standby is connected. A failover to an asynchronous one ${loss}`);
  if (names === '' || commit === 'local' || commit === 'off')
    return warning(
      `It is asynchronous, so a failover ${loss} Set ${names ? 'synchronous_commit to on' : 'synchronous_standby_names'}.`,
    );
  if (standbys.every((state) => state === 'async'))
    return {
      level: 'fail',
      message: `Commits wait for a standby (${names}), and none of those is connected. Start one, or change synchronous_standby_names.`,
    };
  const waits = `Commits wait for a standby (${names}).`;
  if (standbys.includes(null))
    return warning(`${waits} Grant this user pg_monitor to see which are connected.`);
  return standbys.every((state) => state === 'sync')
    ? fine(waits)
    : fine(`${waits} Promote only one that has every commit: a failover to another ${loss}`);
}
