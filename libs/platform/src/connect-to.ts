import pg from 'pg';
import { messageOf, OperatorError } from '#kernel';
import { createPool } from './create-pool.js';
import { isPooled, requireSessionMode } from './pooler.js';
import { loginOf } from './postgres-url.js';

export const placeOf = ({ host, port, database = '' }: pg.Client): string => `${host}:${port}/${database}`;

/** One connection that is a session of its own, with a failure that says where it went. The caller ends it. */
export async function connectTo(url: string): Promise<pg.Client> {
  const pool = createPool(url, { max: 2 });
  let client: pg.Client | undefined;
  try {
    client = await pool.connect();
    if (isPooled(client)) {
      const other = await pool.connect();
      await requireSessionMode(client, other).finally(() => other.end());
    }
    return client;
  } catch (error) {
    await client?.end();
    // A login may still be waiting.
    void pool.end();
    const place = placeOf(new pg.Client({ ...loginOf(url), sslnegotiation: 'postgres' }));
    throw new OperatorError(
      `Cannot connect to Postgres at ${place} (${messageOf(error)}). Check DATABASE_URL.`,
    );
  }
}
