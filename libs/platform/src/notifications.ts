import pg from 'pg';

type Listener = (payload: string) => void;

/** A query with a row for each replica that runs, since each listens for as long as it does. More conditions may follow. */
export const runningReplicas = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN "toolgate%'`;

/** Hears Postgres notifications on one connection. After a gap, in which any may have been lost, listeners hear an empty one. */
export class Notifications {
  private readonly listeners: { channel: string; listener: Listener }[] = [];
  private client?: pg.PoolClient;

  constructor(private readonly pool: pg.Pool) {}

  /** It takes effect at the next `keepListening`. */
  on(channel: string, listener: Listener): void {
    this.listeners.push({ channel, listener });
  }

  /** Connects, or shows that the connection is alive. */
  async keepListening(): Promise<void> {
    try {
      const resumed = !this.client;
      this.client ??= (await this.pool.connect()).on('notification', ({ channel, payload = '' }) => {
        for (const each of this.listeners) if (each.channel === channel) each.listener(payload);
      });
      const statements = this.listeners.map(({ channel }) => `LISTEN ${pg.escapeIdentifier(channel)}`);
      await this.client.query(statements.join(';'));
      if (resumed) for (const { listener } of this.listeners) listener('');
    } catch {
      this.hangUp();
    }
  }

  hangUp(): void {
    this.client?.release(true);
    this.client = undefined;
  }
}
