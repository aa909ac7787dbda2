import type pg from 'pg';
import { OperatorError, type Part } from '#kernel';
import { createPool } from './create-pool.js';
import type { Platform } from './platform.js';
import { isPooled } from './pooler.js';

/**
 * Says why a pooler has too little room for one more process, if it has. Only its administrator may ask for the size of
 * its pool, so this takes the connections for a moment. The caller already has `held` of them.
 */
export async function lackOfRoom(
  url: string,
  parts: readonly Part[],
  hasRedis: boolean,
  held = 0,
): Promise<string | undefined> {
  // The journal, the notifications, and the wait for jobs.
  const kept = parts.includes('worker') && !hasRedis ? 3 : 2;
  const pool = createPool(url, { max: kept + 1 });
  const taken: pg.PoolClient[] = [];
  try {
    while (held + taken.length <= kept) taken.push(await pool.connect());
    return undefined;
  } catch {
    return `The pooler had room for ${held + taken.length} connections. A replica keeps ${kept} for good, and needs at least one more to work. Raise pool_size.`;
  } finally {
    for (const client of taken) client.release();
    await pool.end();
  }
}

/** Refuses a start that would leave no connection to work with, to this replica or to those that run. */
export async function claimRoom({ pools, parts }: Platform, url: string, hasRedis: boolean): Promise<void> {
  const client = await pools.get('main').connect();
  client.release();
  if (!isPooled(client)) return;
  const lack = await lackOfRoom(url, parts, hasRedis);
  if (lack) throw new OperatorError(lack);
  // Opened only by the first call, it would look free to the next replica.
  (await pools.get('journal').connect()).release();
}
