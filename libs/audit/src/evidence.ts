import type pg from 'pg';
import { Masker } from '#arguments';
import { writeJson } from '#kernel';
import type { Keyring, Platform } from '#platform';
import {
  callRows,
  eventRow,
  outcomeRows,
  type CallEntry,
  type CallIdentity,
  type OutcomeEntry,
} from './entries.js';
import type { Receipt } from './recorder.js';
import { announceEnds, insertRows, payloadRow, type Row } from './rows.js';

/** Evidence that commits in someone else's transaction, together with the working state that it describes. */
export class Evidence {
  private readonly rows: Row[] = [];
  private finished: ReadonlySet<string> = new Set();

  constructor(private readonly keyring: Keyring) {}

  record(call: CallEntry): void {
    this.rows.push(...callRows(this.keyring, call));
  }

  outcome(call: CallIdentity, outcome: OutcomeEntry): void {
    this.rows.push(...outcomeRows(this.keyring, call, outcome));
  }

  event({ id }: CallIdentity, kind: string, detail: object = {}): void {
    this.rows.push(eventRow(this.keyring, id, kind, detail));
  }

  /** The reason is a payload, since an approver may quote the arguments in it. */
  decision(
    call: CallIdentity,
    kind: 'approved' | 'rejected',
    approver: { name: string; keyId?: string },
    reason?: string,
  ): void {
    const payload = reason
      ? payloadRow(call.id, 'decision', writeJson(new Masker().maskReply(reason)))
      : undefined;
    if (payload) this.rows.push(payload.row);
    this.event(call, kind, { by: approver.name, keyId: approver.keyId, payloadDigest: payload?.digest });
  }

  async write(client: pg.ClientBase): Promise<void> {
    if (this.rows.length > 0) this.finished = await insertRows(client, this.rows);
  }

  /** Ends the transaction. Only then is there a way to get receipts. */
  async commit(client: pg.ClientBase): Promise<(call: CallIdentity) => Receipt> {
    await client.query('COMMIT');
    return (call) => call as Receipt;
  }

  announce(platform: Platform): void {
    announceEnds(platform, this.rows, this.finished);
  }
}
