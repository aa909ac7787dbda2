import { err, fail, limits, ok, overloaded, type Failure, type Result } from '#kernel';
import { every, type Platform, type Stop } from '#platform';
import {
  callRows,
  eventRow,
  outcomeRows,
  type CallEntry,
  type CallIdentity,
  type OutcomeEntry,
} from './entries.js';
import { GroupCommit } from './group-commit.js';
import { readingRow, type ReadingEntry } from './readings.js';
import { sizeOfRows, type Row } from './rows.js';
import { runEndRows, runRow, type RunEnd, type RunEntry } from './run-entries.js';

declare const committed: unique symbol;

/** Proof that a call's record is committed. Nothing is sent without one. */
export type Receipt = CallIdentity & { readonly [committed]: true };

export const auditUnavailable = fail(
  'audit_unavailable',
  'The call could not be recorded, so it did not run. It is safe to try again shortly.',
);

const tooMany = overloaded('The gateway has more calls than it can record. Nothing ran. Try again shortly.');

/** Writes the evidence of calls. */
export class Recorder {
  private readonly commits: GroupCommit;
  private readonly stopRetrying: Stop;
  private backlog: (readonly Row[])[] = [];
  private backlogBytes = 0;

  constructor(private readonly platform: Platform) {
    this.commits = new GroupCommit(platform);
    this.stopRetrying = every(
      limits.backlogRetryMs,
      () => this.retryBacklog(),
      (error) => platform.tally.note('audit_write_failed', { err: error }),
    );
  }

  /** What waits for a commit: new records, and outcomes that are being tried again. */
  get waiting(): { entries: number; deferred: number } {
    return { entries: this.commits.pendingEntries, deferred: this.backlog.length };
  }

  /** Settles once the record is committed. A refusal brings its outcome along, and takes one commit. */
  async record(call: CallEntry, refusal?: OutcomeEntry): Promise<Result<Receipt>> {
    const { keyring, tally } = this.platform;
    const shed = this.shed();
    if (shed) return err(shed);
    const rows = callRows(keyring, call);
    const commit = await this.commits.commit(
      refusal ? [...rows, ...outcomeRows(keyring, call, refusal)] : rows,
    );
    if (commit.state === 'committed') return ok(call as CallIdentity as Receipt);

    tally.note('audit_unavailable');
    if (commit.state === 'uncertain' && !refusal) {
      // The record may exist. Left alone, it would come to say that the call may have been sent.
      const unsent = { status: 'refused', errorCode: 'audit_unavailable' } as const;
      this.defer([...rows, ...outcomeRows(keyring, call, unsent)]);
    }
    return auditUnavailable;
  }

  /** Never fails: the caller must get its result, since an error would invite a repeat. */
  finish(receipt: Receipt, outcome: OutcomeEntry): Promise<void> {
    return this.writeOrDefer(outcomeRows(this.platform.keyring, receipt, outcome));
  }

  /** Something that happened to a call besides its outcome. */
  note(invocationId: string, kind: string, detail: object): Promise<void> {
    return this.writeOrDefer([eventRow(this.platform.keyring, invocationId, kind, detail)]);
  }

  /** Nothing goes to a model before this settles well. */
  async recordRun(run: RunEntry): Promise<Result<void>> {
    const shed = this.shed();
    if (shed) return err(shed);
    const commit = await this.commits.commit([runRow(this.platform.keyring, run)]);
    if (commit.state === 'committed') return ok(undefined);
    this.platform.tally.note('audit_unavailable');
    return auditUnavailable;
  }

  /** No payload is shown before this settles well. */
  async recordReading(reading: ReadingEntry): Promise<Result<void>> {
    const { state } = await this.commits.commit([readingRow(this.platform.keyring, reading)]);
    return state === 'committed'
      ? ok(undefined)
      : fail(
          'audit_unavailable',
          'Your reading could not be recorded, so nothing is shown. Try again shortly.',
        );
  }

  /** Never fails. */
  finishRun(id: string, end: RunEnd): Promise<void> {
    return this.writeOrDefer(runEndRows(this.platform.keyring, id, end));
  }

  async close(): Promise<void> {
    await this.stopRetrying();
    await this.retryBacklog();
    if (this.backlog.length > 0) this.platform.log.error({ count: this.backlog.length }, 'outcomes_lost');
    await this.commits.close();
  }

  /** The refusal for a new call, while more are waiting to be recorded than soon can be. */
  private shed(): Failure | undefined {
    const { pendingBytes, pendingEntries } = this.commits;
    if (pendingBytes <= limits.pendingBytesMax && pendingEntries < limits.pendingEntriesMax) return undefined;
    this.platform.tally.note('overloaded');
    return tooMany;
  }

  private async writeOrDefer(rows: readonly Row[]): Promise<void> {
    const commit = await this.commits.commit(rows);
    const outcome = rows.find((row) => row.table === 'outcomes');
    if (commit.state === 'rejected')
      this.platform.tally.note('outcome_lost', { id: outcome?.columns.invocation_id });
    else if (commit.state !== 'committed') this.defer(rows);
    else if (outcome && !commit.finished.has(String(outcome.columns.invocation_id)))
      await this.noteLate(rows, outcome);
  }

  /** The call already has a final status. Unless that is this very outcome, what was learnt becomes an event. */
  private async noteLate(rows: readonly Row[], { columns: outcome, mac: signature }: Row): Promise<void> {
    const { prisma } = this.platform;
    const invocationId = String(outcome.invocation_id);
    const mac = Buffer.from(signature ?? []);
    const ours = await prisma.outcome.count({ where: { invocationId, mac } }).catch(() => undefined);
    if (ours === undefined) this.defer(rows);
    if (ours !== 0) return;
    const detail = {
      status: outcome.status,
      errorCode: outcome.error_code,
      payloadDigest: outcome.payload_digest,
    };
    await this.note(invocationId, 'late_outcome', detail);
  }

  private defer(rows: readonly Row[]): void {
    if (this.backlogBytes > limits.backlogBytesMax) {
      this.platform.tally.note('outcome_lost');
      return;
    }
    this.backlogBytes += sizeOfRows(rows);
    this.backlog.push(rows);
  }

  private async retryBacklog(): Promise<void> {
    const deferred = this.backlog;
    this.backlog = [];
    this.backlogBytes = 0;
    await Promise.all(deferred.map((rows) => this.writeOrDefer(rows)));
  }
}
