import type pg from 'pg';
import { maskedPlaces, Masker } from '#arguments';
import { Evidence } from '#audit';
import { isOpen, type DecidingRule, type Status } from '#contracts';
import { approvalSeconds } from '#access';
import { errorCodes, limits, writeJson, type Failure } from '#kernel';
import type { Job, Platform } from '#platform';
import type { Parent } from '../call.js';
import type { Execution, Waiting } from '../execution/executor.js';
import { outcomeEntry } from '../mask-call.js';
import { conclude } from '../workflows/conclude.js';
import {
  nextStatuses,
  openCallColumns,
  sealedFor,
  timed,
  type KeptOutcome,
  type OpenCall,
} from './open-call.js';

export const callChannel = 'toolgate_call';

/** One transaction on the working state. Each change of status commits with its evidence. */
export class Step {
  readonly evidence: Evidence;
  /** Enqueued after the commit. */
  readonly jobs: Job[] = [];

  constructor(
    readonly client: pg.ClientBase,
    readonly platform: Platform,
  ) {
    this.evidence = new Evidence(platform.keyring);
  }

  async lock(id: string): Promise<OpenCall | undefined> {
    return (
      await this.client.query<OpenCall>(
        `SELECT ${openCallColumns} FROM open_calls WHERE id = $1 FOR UPDATE`,
        [id],
      )
    ).rows[0];
  }

  /** Until the commit, that run keeps its workflow. */
  async holds({ id, runs }: Parent): Promise<boolean> {
    const held = `SELECT FROM open_calls WHERE id = $1 AND runs = $2 AND status = 'running' FOR KEY SHARE`;
    return (await this.client.query(held, [id, runs])).rowCount === 1;
  }

  /** Until the commit, nobody else counts this tool's calls of that kind. */
  async lockTool(tool: string, kind: 'running' | 'waiting'): Promise<void> {
    await this.client.query('SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))', [kind, tool]);
  }

  /** Counts no further than `enough`. A workflow that is set aside takes up no room. */
  async count(
    tool: string,
    statuses: readonly Status[],
    enough: number,
    beforeId = 'ffffffff-ffff-ffff-ffff-ffffffffffff',
  ): Promise<number> {
    const { rows } = await this.client.query<{ count: number }>(
      'SELECT count(*)::int FROM (SELECT FROM open_calls WHERE status = ANY($1) AND tool = $2 AND id < $3 AND awaits IS NULL LIMIT $4) AS found',
      [statuses, tool, beforeId, enough],
    );
    return rows[0]?.count ?? 0;
  }

  async enqueue(call: OpenCall, approved = call.approved): Promise<OpenCall> {
    const queued = await this.move(call, 'queued', call.queueTimeoutMs, { approved, inline: false });
    this.jobs.push(jobFor(queued));
    return queued;
  }

  async claim(call: OpenCall, timeoutMs: number): Promise<OpenCall> {
    if (call.suspensions !== null) await this.setClock(call, call.leftMs ?? timeoutMs, false);
    return this.move(call, 'running', limits.leaseMs, {
      runs: call.runs + 1,
      awaits: null,
      effect: call.effect,
    });
  }

  /** Sets a workflow aside, holding no worker, until one of these steps moves on. Without any, the next worker takes it. */
  async suspend(call: OpenCall, { steps, forPerson, extraMs }: Waiting): Promise<OpenCall> {
    const leftMs = (call.leftMs ?? 0) + (call.suspensions === 0 ? extraMs : 0);
    this.evidence.event(call, 'waiting_for_steps', { steps, forApproval: forPerson });
    await this.setClock(call, leftMs, forPerson);
    // A step's own time for approval runs out before this does.
    const forMs = leftMs + (forPerson ? 2000 * limits.periodSecondsMax : 0);
    const suspended = await this.move(call, 'queued', forMs, {
      awaits: steps.length > 0 ? steps : null,
      inline: false,
      suspensions: (call.suspensions ?? 0) + 1,
    });
    // A step may have ended just now, and found nothing to wake.
    this.jobs.push({ invocationId: call.id });
    await this.notify('ended', call);
    return suspended;
  }

  private async setClock({ id }: OpenCall, leftMs: number, paused: boolean): Promise<void> {
    await this.client.query(
      `UPDATE open_calls SET deadline_at = moment + $2 * interval '1 ms', paused_at = CASE WHEN $3 THEN moment END
       FROM clock_timestamp() AS moment WHERE id = $1`,
      [id, leftMs, paused],
    );
  }

  async park(call: OpenCall, rule: DecidingRule): Promise<OpenCall> {
    await this.announceWaiting(call, rule);
    if (call.leftMs !== null) await this.setClock(call, call.leftMs, true);
    return this.move(call, 'awaiting_approval', approvalSeconds(rule) * 1000, { awaits: null });
  }

  /** Says who and what, and leaves the arguments for those who may read them. */
  async announceWaiting(call: OpenCall, rule: DecidingRule): Promise<void> {
    const { id, tool, version, principal, endUser } = call;
    const expiresAt = new Date(Date.now() + approvalSeconds(rule) * 1000);
    this.evidence.event(call, 'approval_requested', { rule, expiresAt });
    const announcement = this.platform.announcement('approval.requested', {
      id,
      tool,
      version,
      principal,
      endUser,
      expiresAt,
    });
    if (announcement) await this.client.query(announcement);
  }

  /** `own`: this is the word of the process that holds the call's latest run. */
  async end(call: OpenCall, execution: Execution, masker = new Masker(), own = false): Promise<OpenCall> {
    const concluded = call.suspensions === null ? undefined : await conclude(this, call, execution);
    const outcome = timed(call.id, concluded?.outcome ?? execution.outcome);
    const { result } = outcome;
    const isFollowed = result !== undefined && (concluded ?? call.parentId);
    const secrets = isFollowed ? maskedPlaces(result, masker.maskResult(result)) : concluded?.secrets;
    this.evidence.outcome(call, {
      ...outcomeEntry({ ...execution, outcome }, masker),
      lostRuns: call.runs - Number(own) - (call.suspensions ?? 0),
    });
    const ended = await this.move(call, outcome.status, limits.openCallKeptMs, {
      sealed_arguments: null,
      sealed_context: null,
      awaits: null,
      sealed_outcome: this.platform.keyring.seal(
        writeJson({ ...outcome, secrets } satisfies KeptOutcome),
        sealedFor(call.id, 'outcome'),
      ),
      // Its caller was told that nothing ran and to try again, which the same key must then allow.
      ...(call.inline && (outcome.status === 'refused' || concluded?.mayRepeat) && { idempotency: null }),
    });
    await this.notify('ended', call);
    if (call.parentId && !call.inline) this.jobs.push({ invocationId: call.parentId });
    return ended;
  }

  refuse(call: OpenCall, error: Failure): Promise<OpenCall> {
    if (call.runs === 0 || call.effect === 'read' || call.suspensions !== null)
      return this.end(call, { outcome: { status: 'refused', error } });
    const message = `The call was interrupted and may have taken effect. It could not be run again: ${errorCodes[error.code].meaning}`;
    return this.end(call, { outcome: { status: 'unknown', error: { code: 'interrupted', message } } });
  }

  /** Only the process that runs a call knows whether it was sent, so that one is asked. `by` is for the record. */
  async cancel(call: OpenCall, by: object): Promise<OpenCall> {
    if (!isOpen(call.status) || call.cancelling) return call;
    this.evidence.event(call, 'cancel_requested', by);
    if (call.status !== 'running') return this.end(call, { outcome: { status: 'cancelled' } });
    await this.client.query('UPDATE open_calls SET cancelling = true WHERE id = $1', [call.id]);
    await this.notify('cancel', call);
    return call;
  }

  private async notify(what: 'ended' | 'cancel', { id }: OpenCall): Promise<void> {
    await this.client.query('SELECT pg_notify($1, $2)', [callChannel, `${what} ${id}`]);
  }

  private async move(
    call: OpenCall,
    status: Status,
    forMs: number,
    columns: Record<string, unknown> = {},
  ): Promise<OpenCall> {
    if (!nextStatuses[call.status]?.includes(status))
      throw new Error(`A call cannot go from ${call.status} to ${status}.`);
    const more = Object.keys(columns)
      .map((column, index) => `, ${column} = $${index + 5}`)
      .join('');
    const {
      rows: [moved],
    } = await this.client.query<OpenCall>(
      `UPDATE open_calls SET status = $3, due_at = clock_timestamp() + $4 * interval '1 ms' ${more}
       WHERE id = $1 AND status = $2 RETURNING ${openCallColumns}`,
      [call.id, call.status, status, forMs, ...Object.values(columns)],
    );
    if (!moved) throw new Error(`The call ${call.id} was moved without its lock.`);
    return moved;
  }
}

/** Keyed by its run, so that offering a waiting call again adds nothing, and a dead worker's job blocks nothing. */
export const jobFor = ({ id, runs }: Pick<OpenCall, 'id' | 'runs'>): Job => ({
  invocationId: id,
  key: `${id}-${runs}`,
});
