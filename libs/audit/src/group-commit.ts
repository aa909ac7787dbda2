import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { codeOf, limits, messageOf, overloaded, type Failure } from '#kernel';
import { isDatabaseAway, type Platform } from '#platform';
import { insertRows, type Gate, type TurnedDown } from './insert-rows.js';
import { announceEnds, outcomeIn, sizeOfRows, type Row } from './rows.js';

export interface Commit<Verdict> {
  /** The calls whose outcome this commit wrote. */
  readonly finished: ReadonlySet<string>;
  /** Set where the entry's change was turned down. Its rows were then left out. */
  readonly verdict?: Verdict;
}

export class CommitFailed extends Error {
  readonly code?: string;

  constructor(
    /** `rejected`: Postgres will never take these rows. `uncertain`: it got them, and never answered. */
    readonly state: 'rejected' | 'failed' | 'uncertain',
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
    this.code = codeOf(cause);
  }
}

interface Entry<Change, Verdict> {
  readonly rows: readonly Row[];
  readonly change?: Change;
  readonly bytes: number;
  readonly since: number;
  readonly resolve: (commit: Commit<Verdict>) => void;
  readonly reject: (failure: CommitFailed) => void;
}

const tooMany = overloaded('The gateway has more calls than it can record. Nothing ran. Try again shortly.');

/**
 * Writes whatever gathered while the last commit was in flight, in one statement. There is no timer, so a lone call
 * waits for nobody. An entry can bring a change of working state, and its rows are then written only if that is made.
 */
export class GroupCommit<Change = never, Verdict extends TurnedDown = TurnedDown> {
  pendingEntries = 0;
  /** How many it has opened. A new one may lead to another server. */
  connections = 0;
  private pendingBytes = 0;
  private batchBytesMax: number = limits.commitBytesMax;
  private waiting: Entry<Change, Verdict>[] = [];
  private draining?: Promise<void>;
  /** Kept from one batch to the next, since the pool would hand it over only after every caller had gone on. */
  private client?: pg.PoolClient;
  private closing = false;
  private readonly retries = new Set<Promise<unknown>>();

  constructor(
    private readonly platform: Platform,
    /** The SQL that makes a batch's changes. They come by entry, with gaps. */
    private readonly gateFor: (changes: readonly (Change | undefined)[]) => Gate,
  ) {
    platform.pools.get('journal').on('connect', () => this.connections++);
  }

  /** Writes that failed, and are being tried again. */
  get deferredEntries(): number {
    return this.retries.size;
  }

  /** Throws a CommitFailed. `changeBytes` counts toward the limits on a batch and on memory. */
  commit(rows: readonly Row[], change?: Change, changeBytes = 0): Promise<Commit<Verdict>> {
    const bytes = sizeOfRows(rows) + changeBytes;
    this.pendingBytes += bytes;
    this.pendingEntries++;
    return new Promise((resolve, reject) => {
      this.waiting.push({ rows, change, bytes, since: performance.now(), resolve, reject });
      this.draining ??= this.drain();
    });
  }

  /** Repeats `work`, which must be safe to repeat, until Postgres takes it, rejects it, or this process stops. */
  async keepTrying<T>(work: () => Promise<T>, onDelay?: () => void): Promise<T> {
    const mayRetry = (error: unknown): boolean =>
      error instanceof CommitFailed ? error.state !== 'rejected' : isDatabaseAway(error);
    const retry = async (): Promise<T> => {
      for (;;) {
        await sleep(limits.commitRetryMs);
        const isLast = this.closing;
        try {
          return await work();
        } catch (error) {
          if (isLast || !mayRetry(error)) throw error;
        }
      }
    };
    try {
      return await work();
    } catch (error) {
      if (!mayRetry(error)) throw error;
      onDelay?.();
      const retrying = retry();
      this.retries.add(retrying);
      return await retrying.finally(() => this.retries.delete(retrying));
    }
  }

  /** The refusal for a new call, while more are waiting to be recorded than soon can be. */
  shed(): Failure | undefined {
    if (this.pendingBytes <= limits.pendingBytesMax && this.pendingEntries < limits.pendingEntriesMax)
      return undefined;
    this.platform.events.note('overloaded');
    return tooMany;
  }

  /** Settles once nothing waits for a commit or for another try. */
  async idle(): Promise<void> {
    while (this.retries.size > 0 || this.draining)
      await Promise.allSettled([...this.retries, this.draining ?? Promise.resolve()]);
  }

  /** Gives what is deferred one more try. */
  close(): Promise<void> {
    this.closing = true;
    return this.idle();
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      const outage = await this.write(this.nextBatch());
      if (!outage) continue;
      // With Postgres away, each of these would wait out another timeout. Only the newest get a try of their own.
      const oldest = performance.now() - limits.commitMsMax / 2;
      const kept = this.waiting.findIndex(({ since }) => since > oldest);
      this.fail(this.waiting.splice(0, kept < 0 ? Infinity : kept), new CommitFailed('failed', outage.cause));
    }
    this.client?.release();
    this.client = this.draining = undefined;
  }

  private nextBatch(): Entry<Change, Verdict>[] {
    let bytes = 0;
    const ending = new Set<string>();
    const end = this.waiting.findIndex((entry, index) => {
      // Of two outcomes for one call, the statement could not say which it wrote.
      const outcome = outcomeIn(entry.rows);
      if (outcome && ending.has(outcome.id)) return true;
      if (outcome) ending.add(outcome.id);
      return (bytes += entry.bytes) > this.batchBytesMax || index === limits.commitEntriesMax;
    });
    return this.waiting.splice(0, end < 0 ? this.waiting.length : Math.max(1, end));
  }

  /** Returns the failure where Postgres is away. */
  private async write(batch: readonly Entry<Change, Verdict>[]): Promise<CommitFailed | undefined> {
    let client: pg.PoolClient | undefined;
    let start = Infinity;
    try {
      client = this.client ??= await this.platform.pools.get('journal').connect();
      start = performance.now();
      const rows = batch.map((entry) => entry.rows);
      const gate = this.gateFor(batch.map(({ change }) => change));
      const { finished, turnedDown } = await insertRows<Verdict>(client, this.platform.keyring, rows, gate);
      this.platform.observer?.committed(performance.now() - start);
      this.platform.writeHealth.commitSucceeded();
      const verdicts = new Map(turnedDown.map((verdict) => [verdict.entry, verdict]));
      for (const [index, entry] of batch.entries()) {
        const verdict = verdicts.get(index);
        if (!verdict) announceEnds(this.platform, entry.rows, finished);
        this.release(entry).resolve({ finished, verdict });
      }
      return undefined;
    } catch (error) {
      // Classes of error that one row can cause: bad data, a constraint, a limit, a trigger.
      const badRow = /^(22|23|54|P0)...$/.test(codeOf(error) ?? '');
      this.client = undefined;
      client?.release(!badRow);
      if (badRow && batch.length > 1) {
        await this.write(batch.slice(0, batch.length >> 1));
        return this.write(batch.slice(batch.length >> 1));
      }
      this.platform.writeHealth.commitFailed(error);
      this.platform.events.note('audit_write_failed', { err: error });
      // An error from Postgres means that it rolled back, unless it was closing the connection.
      const rolledBack = error instanceof pg.DatabaseError && !/^(57P|08|XX)/.test(error.code ?? '');
      const failure = new CommitFailed(
        badRow ? 'rejected' : client && !rolledBack ? 'uncertain' : 'failed',
        error,
      );
      this.fail(batch, failure);
      return badRow ? undefined : failure;
    } finally {
      // On a slow disk a large batch would time out at every try.
      const factor = performance.now() - start > limits.commitMsMax / 2 ? 1 / 4 : 2;
      this.batchBytesMax = Math.max(
        limits.commitBytesMin,
        Math.min(limits.commitBytesMax, this.batchBytesMax * factor),
      );
    }
  }

  private fail(batch: readonly Entry<Change, Verdict>[], failure: CommitFailed): void {
    for (const entry of batch) this.release(entry).reject(failure);
  }

  private release(entry: Entry<Change, Verdict>): Entry<Change, Verdict> {
    this.pendingBytes -= entry.bytes;
    this.pendingEntries--;
    return entry;
  }
}
