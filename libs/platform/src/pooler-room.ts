import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { limits, messageOf, OperatorError, unlessAborted, type Part } from '#kernel';
import { createPool } from './create-pool.js';
import { runningReplicas } from './notifications.js';
import type { Platform } from './platform.js';
import { isPooled } from './pooler.js';

/** The replicas that reach Postgres from the same address as `client`, which is the pooler's. */
export async function replicasBeside(client: pg.ClientBase): Promise<number> {
  const { rows } = await client.query(
    `${runningReplicas} AND client_addr IS NOT DISTINCT FROM inet_client_addr()`,
  );
  return rows.length;
}

/** The journal, the notifications, and the wait for jobs. */
const keptBy = (parts: readonly Part[], hasRedis: boolean): number =>
  parts.includes('worker') && !hasRedis ? 3 : 2;

/** How many of `max` connections can be had at once. Only its administrator may ask a pooler for the size of its pool. */
async function countFree(url: string, max: number): Promise<number> {
  const pool = createPool(url, { max });
  const taken: pg.PoolClient[] = [];
  let isOver = false;
  // All at once, so that they wait in the pooler's queue together.
  const tries = Array.from({ length: max }, () =>
    pool.connect().then((client) => (isOver ? client.release() : taken.push(client))),
  );
  await Promise.any(tries).catch(() => undefined);
  await unlessAborted(Promise.allSettled(tries), AbortSignal.timeout(limits.roomHeldMsMax));
  isOver = true;
  for (const client of taken) client.release(true);
  await Promise.allSettled(tries);
  await pool.end();
  return taken.length;
}

/** Says why a pooler has too little room for the last of `replicas`, if it has. The caller already has `held` connections. */
export async function lackOfRoom(
  url: string,
  parts: readonly Part[],
  hasRedis: boolean,
  { replicas, held }: { replicas: number; held: number },
): Promise<string | undefined> {
  const [kept, shared] = [
    keptBy(parts, hasRedis),
    Math.max(limits.sharedConnectionsMin, Math.ceil(replicas / limits.replicasPerSharedConnectionMax)),
  ];
  let room = 0;
  for (let tries = 0; tries < limits.roomTriesMax; tries++) {
    if (tries > 0) await sleep(limits.pooledLifetimeMs);
    room = held + (await countFree(url, kept + shared - held));
    if (room === kept + shared) return undefined;
  }
  const others = replicas > 1 ? `, which it shares with the ${replicas - 1} running` : '';
  return `The pooler had room for ${room} connections. A replica keeps ${kept} for good, and needs at least ${shared} more to work${others}. Raise pool_size.`;
}

/**
 * Refuses a start that would leave too few connections to work with, to this replica or to those that run. It opens its
 * permanent sessions first, so that replicas which start together count each other. The result frees the place of the
 * one that waits for jobs, which the queue opens itself.
 */
export async function claimRoom(
  { pools, parts }: Platform,
  url: string,
  hasRedis: boolean,
): Promise<() => void> {
  const client = await pools.get('main').connect();
  client.release();
  const placeholders: pg.PoolClient[] = [];
  const free = (): void => placeholders.pop()?.release(true);
  if (!isPooled(client)) return free;
  const held = keptBy(parts, hasRedis);
  const journal = await pools.get('journal').connect().catch(noRoom);
  try {
    if (held === 3) placeholders.push(await pools.get('main').connect().catch(noRoom));
    await pools.get('notifications').query('LISTEN "toolgate_start"').catch(noRoom);
    // Two checks at once could each hold a part of the room that both need. A statement may not wait long here.
    const lock = `hashtext('toolgate room')`;
    const until = performance.now() + limits.roomCheckWaitMsMax;
    while (
      !(await journal.query(`SELECT WHERE pg_try_advisory_lock(${lock})`)).rowCount &&
      performance.now() < until
    )
      await sleep(limits.pooledIdleMs);
    const lack = await lackOfRoom(url, parts, hasRedis, { replicas: await replicasBeside(journal), held });
    await journal.query(`SELECT pg_advisory_unlock(${lock})`);
    if (lack) throw new OperatorError(lack);
    return free;
  } catch (error) {
    free();
    throw error;
  } finally {
    journal.release();
  }
}

function noRoom(error: unknown): never {
  throw new OperatorError(`Cannot open the connections that a replica keeps for good: ${messageOf(error)}.`);
}
