import pg from 'pg';
import { limits, newId, OperatorError, unlessAborted } from '#kernel';

const pooledClients = new WeakSet<pg.ClientBase>();

/** Whether a pooler stands between this connection and Postgres. */
export const isPooled = (client: pg.ClientBase): boolean => pooledClients.has(client);

/** The first query of a connection. It applies `settings`, and finds out whether there is a pooler. */
export async function startSession(
  client: pg.ClientBase,
  settings: Readonly<Record<string, string | number>>,
): Promise<void> {
  const sets = Object.entries(settings).map(
    ([name, value]) => `, set_config(${pg.escapeLiteral(name)}, ${pg.escapeLiteral(String(value))}, false)`,
  );
  const query = {
    text: `SELECT pg_backend_pid() AS pid${sets.join('')}`,
    query_timeout: limits.pooledWaitMsMax,
  };
  const { rows } = await client.query<{ pid: number }>(query);
  // At the login, Postgres names the process that serves the connection. A pooler makes that number up.
  if (rows[0]?.pid !== (client as { processID?: number }).processID) pooledClients.add(client);
}

/**
 * An open connection holds one of the pooler's few, which another process may be waiting for. So `pool` closes its newest
 * one soon, though never while it is in use, and sooner if that one had to queue.
 */
export function shareConnections({ options }: pg.Pool, hasQueued: boolean): void {
  options.idleTimeoutMillis = hasQueued ? limits.pooledIdleWhenFullMs : limits.pooledIdleMs;
  options.maxLifetimeSeconds = (hasQueued ? limits.pooledLifetimeWhenFullMs : limits.pooledLifetimeMs) / 1000;
}

/**
 * Throws unless the pooler keeps `listener` on one session of Postgres. Only then does a notification reach it between
 * two queries. Comparing process ids would miss an idle pooler, which hands out the same connection every time.
 */
export async function requireSessionMode(listener: pg.Client, sender: pg.Client): Promise<void> {
  const { rows } = await listener.query<{ standby: boolean }>('SELECT pg_is_in_recovery() AS standby');
  // A standby has no notifications, and Toolgate does not start on one.
  if (rows[0]?.standby) return;
  const channel = `pooler_check_${newId().replaceAll('-', '')}`;
  let heard = false;
  // On a shared session it may also hear the check of a replica that starts at the same time.
  const hearing = new Promise((resolve) =>
    listener.on('notification', (message) => message.channel === channel && resolve((heard = true))),
  );
  await listener.query(`LISTEN ${channel}`);
  await sender.query(`NOTIFY ${channel}`);
  await unlessAborted(hearing, AbortSignal.timeout(limits.poolerCheckMs));
  // However slow the network is, a session gets its notifications before the answer to this.
  await listener.query(`UNLISTEN ${channel}`);
  if (!heard)
    throw new OperatorError(
      'it is a pooler in transaction or statement mode, which loses the notifications, locks and timeouts of a session. Set pool_mode = session for this database, or connect to Postgres directly',
    );
}
