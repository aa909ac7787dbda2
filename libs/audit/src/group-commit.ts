import type pg from 'pg';
import { codeOf, limits } from '#kernel';
import { createPool, type Platform } from '#platform';
import { announceEnds, insertRows, sizeOfRows, type Row } from './rows.js';

export type Commit =
  /** `finished` has the calls whose outcome this commit wrote. */
  | { readonly state: 'committed'; readonly finished: ReadonlySet<string> }
  /** `rejected`: Postgres will never take these rows. `uncertain`: it got them, and never answered. */
  | { readonly state: 'rejected' | 'failed' | 'uncertain' };

interface Waiting {
  readonly rows: readonly Row[];
  readonly bytes: number;
  readonly settle: (commit: Commit) => void;
}

/** Writes whatever gathered while the last commit was in flight. There is no timer, so a lone call waits for nobody. */
export class GroupCommit {
  pendingBytes = 0;
  pendingEntries = 0;
  private readonly pool: pg.Pool;
  private waiting: Waiting[] = [];
  private draining?: Promise<void>;

  constructor(private readonly platform: Platform) {
    this.pool = createPool(platform.databaseUrl, {
      max: 1,
      idleTimeoutMillis: 0,
      // The server gives up first, which leaves no doubt about the commit.
      statement_timeout: limits.commitMsMax - 500,
      query_timeout: limits.commitMsMax,
    });
  }

  commit(rows: readonly Row[]): Promise<Commit> {
    const bytes = sizeOfRows(rows);
    this.pendingBytes += bytes;
    this.pendingEntries++;
    return new Promise((settle) => {
      this.waiting.push({ rows, bytes, settle });
      this.draining ??= this.drain();
    });
  }

  async close(): Promise<void> {
    await this.draining;
    await this.pool.end();
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      const state = await this.write(this.nextBatch());
      // With Postgres away, a long line would otherwise wait out one timeout for each batch ahead of it.
      if (state === 'away') this.settle(this.waiting.splice(limits.commitEntriesMax), { state: 'failed' });
    }
    this.draining = undefined;
  }

  private nextBatch(): Waiting[] {
    let bytes = 0;
    const end = this.waiting.findIndex(
      (entry, index) => (bytes += entry.bytes) > limits.commitBytesMax || index === limits.commitEntriesMax,
    );
    return this.waiting.splice(0, end < 0 ? this.waiting.length : Math.max(1, end));
  }

  private async write(batch: readonly Waiting[]): Promise<'present' | 'away'> {
    let client: pg.PoolClient | undefined;
    try {
      client = await this.pool.connect();
      const [rows, start] = [batch.flatMap((entry) => entry.rows), performance.now()];
      const finished = await insertRows(client, rows);
      client.release();
      this.platform.observer?.committed(performance.now() - start);
      this.platform.writeHealth.commitSucceeded();
      announceEnds(this.platform, rows, finished);
      this.settle(batch, { state: 'committed', finished });
      return 'present';
    } catch (error) {
      // Classes of error that one row can cause: bad data, a constraint, a limit, a trigger.
      const badRow = /^(22|23|54|P0)...$/.test(codeOf(error) ?? '');
      client?.release(!badRow);
      if (badRow && batch.length > 1) {
        await this.write(batch.slice(0, batch.length >> 1));
        return this.write(batch.slice(batch.length >> 1));
      }
      this.platform.writeHealth.commitFailed(error);
      this.platform.tally.note('audit_write_failed', { err: error });
      this.settle(batch, { state: badRow ? 'rejected' : client ? 'uncertain' : 'failed' });
      return badRow ? 'present' : 'away';
    }
  }

  private settle(batch: readonly Waiting[], commit: Commit): void {
    for (const entry of batch) {
      this.pendingBytes -= entry.bytes;
      this.pendingEntries--;
      entry.settle(commit);
    }
  }
}
