import pg from 'pg';
import { limits } from '#kernel';
import { connectionTo } from './database.js';
import { every, type Stop } from './every.js';

/** Hears Postgres notifications, and reconnects. After a gap, in which any may have been lost, it hears an empty one. */
export async function listen(
  url: string,
  channel: string,
  onNotice: (payload: string) => void,
): Promise<Stop> {
  let client: pg.Client | undefined;

  const hangUp = async (): Promise<void> => {
    const old = client;
    client = undefined;
    // A server that is frozen would never answer the goodbye.
    const ended = old?.end();
    old?.connection.stream.destroy();
    await ended;
  };
  const keepListening = async (): Promise<void> => {
    try {
      const resumed = !client;
      if (!client) {
        client = new pg.Client({ ...connectionTo(url), query_timeout: limits.databaseConnectMsMax });
        client.on('error', () => undefined).on('notification', ({ payload }) => onNotice(payload ?? ''));
        await client.connect();
      }
      // Repeating it is harmless, and shows that the connection is alive.
      await client.query(`LISTEN ${pg.escapeIdentifier(channel)}`);
      if (resumed) onNotice('');
    } catch {
      await hangUp();
    }
  };

  await keepListening();
  const stopChecking = every(limits.databaseConnectMsMax, keepListening, () => undefined);
  return () => stopChecking().then(hangUp);
}
