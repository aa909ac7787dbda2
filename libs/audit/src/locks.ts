import type pg from 'pg';

/** `if-free`: where another replica is at it, leave the work to that one. */
export type LockMode = 'wait' | 'if-free';

/** Until its transaction ends, this connection alone does the work of that name. */
export async function takeLock(
  client: pg.ClientBase,
  work: 'seals' | 'index',
  mode: LockMode,
): Promise<boolean> {
  const lock =
    mode === 'wait'
      ? 'pg_advisory_xact_lock(hashtext($1)) IS NOT NULL'
      : 'pg_try_advisory_xact_lock(hashtext($1))';
  const { rows } = await client.query<{ taken: boolean }>(`SELECT ${lock} AS taken`, [`toolgate ${work}`]);
  return rows[0]?.taken === true;
}
