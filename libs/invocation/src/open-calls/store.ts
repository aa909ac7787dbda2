import type pg from 'pg';
import type { CallIdentity, Receipt } from '#audit';
import { err, limits, ok, readStored, type Result } from '#kernel';
import { createPool, type JobQueue, type Platform } from '#platform';
import { isReady, openCallColumns, unseal, type KeptContext, type OpenCall } from './open-call.js';
import { Step } from './step.js';

export interface Done<T> {
  readonly value: T;
  readonly receiptFor: (call: CallIdentity) => Receipt;
}

/** Postgres got the commit and never answered, so it may have happened. */
export class CommitUncertain extends Error {}

/** The working state of calls, in Postgres. */
export class Store {
  readonly pool: pg.Pool;

  constructor(
    readonly platform: Platform,
    readonly queue: JobQueue,
  ) {
    this.pool = createPool(platform.databaseUrl, {
      max: 10,
      connectionTimeoutMillis: limits.transactionWaitMsMax,
      query_timeout: limits.transactionWaitMsMax,
      // A process that froze in a transaction must not keep its locks.
      idle_in_transaction_session_timeout: limits.leaseMs / 2,
    });
  }

  /** Commits `work`, unless it returns a failure. Throws where the database does not do as asked. */
  async attempt<T, E>(work: (step: Step) => Promise<Result<T, E>>): Promise<Result<Done<T>, E>> {
    const client = await this.pool.connect();
    const step = new Step(client, this.platform);
    let sound = false;
    try {
      await client.query('BEGIN');
      const result = await work(step);
      if (!result.ok) {
        await client.query('ROLLBACK');
        sound = true;
        return err(result.error);
      }
      await step.evidence.write(client);
      const receiptFor = await step.evidence.commit(client).catch((cause: unknown) => {
        throw new CommitUncertain('The connection was lost during a commit.', { cause });
      });
      sound = true;
      step.evidence.announce(this.platform);
      this.queue.add(step.jobs);
      return ok({ value: result.value, receiptFor });
    } finally {
      client.release(!sound);
    }
  }

  async change<T>(work: (step: Step) => Promise<T>): Promise<Done<T>> {
    const done = await this.attempt<T, never>(async (step) => ok(await work(step)));
    return done.ok ? done.value : done.error;
  }

  async read(id: string): Promise<OpenCall | undefined> {
    return (await this.pool.query<OpenCall>(`SELECT ${openCallColumns} FROM open_calls WHERE id = $1`, [id]))
      .rows[0];
  }

  /** A queued call that can go on, with its exact arguments. */
  async readQueued(id: string): Promise<{ call: OpenCall; args: string; kept: KeptContext } | undefined> {
    const { keyring } = this.platform;
    const {
      rows: [row],
    } = await this.pool.query<OpenCall & { args: string; context: string }>(
      `SELECT ${openCallColumns}, sealed_arguments AS args, sealed_context AS context FROM open_calls
       WHERE id = $1 AND status = 'queued' AND ${isReady}`,
      [id],
    );
    if (!row) return undefined;
    const kept = this.openContext(id, row.context);
    return { call: row, args: unseal(keyring, row.args, id, 'arguments'), kept };
  }

  /** Undefined once the call has ended. */
  async readContext(id: string): Promise<KeptContext | undefined> {
    const { rows } = await this.pool.query<{ context: string | null }>(
      'SELECT sealed_context AS context FROM open_calls WHERE id = $1',
      [id],
    );
    return rows[0]?.context ? this.openContext(id, rows[0].context) : undefined;
  }

  private openContext(id: string, sealed: string): KeptContext {
    return readStored<KeptContext>(unseal(this.platform.keyring, sealed, id, 'context'));
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
