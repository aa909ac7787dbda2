import type pg from 'pg';
import { isId, limits, readStored } from '#kernel';
import type { Platform } from '#platform';
import { decryptPart, type KeptContext, type OpenCall } from '../open-call.js';

const predatesFailover = 'timeline < (SELECT current_timeline())';

const columns = `
  id, principal, end_user AS "endUser", key_id AS "keyId", tool, version, effect, inline, status, parent_id AS "parentId",
  queue_timeout_ms AS "queueTimeoutMs", runs AS "claimCount", unsent_claims AS "unsentClaims", approved, cancelling, polling,
  due_at <= now() AS overdue, coalesce(${predatesFailover}, false) AS "predatesFailover", fingerprint, rates,
  suspensions, awaits, paused_at IS NOT NULL AS paused, sealed_outcome AS "encryptedOutcome",
  (1000 * extract(epoch FROM deadline_at - coalesce(paused_at, now())))::float8 AS "leftMs",
  (1000 * extract(epoch FROM now() - accepted_at))::float8 AS "ageMs"`;

/** True of a queued call unless it is a workflow whose steps have neither ended nor passed to or from a person. */
const isReady = `(awaits IS NULL OR (
  SELECT bool_or(step.sealed_outcome IS NOT NULL)
      OR bool_or(step.status = 'awaiting_approval' OR (step.status = 'queued' AND step.paused_at IS NOT NULL)) <> (open_calls.paused_at IS NOT NULL)
  FROM open_calls AS step WHERE step.id = ANY(open_calls.awaits)))`;

export interface QueuedCall extends OpenCall {
  readonly encryptedArguments: string;
  readonly encryptedContext: string;
}

interface QueuedQuery {
  readonly tool: string;
  /** How many of the tool's calls may run at once. */
  readonly room: number;
  readonly after: string;
  readonly except: { readonly principals: readonly string[]; readonly versions: readonly number[] };
}

/** Reads the working state of calls. Only the journal changes it. */
export class OpenCalls {
  private readonly pool: pg.Pool;
  /** The ids that the next query will read. */
  private gathering?: { readonly ids: string[]; readonly found: Promise<OpenCall[]> };

  constructor(private readonly platform: Platform) {
    this.pool = platform.pools.get('calls');
  }

  /** Reads that are asked for in one tick share a query. */
  async byId(id: string): Promise<OpenCall | undefined> {
    if (!isId(id)) return undefined;
    if (!this.gathering || this.gathering.ids.length >= limits.callsReadTogetherMax) {
      const ids: string[] = [];
      const found = new Promise((resolve) => setImmediate(resolve)).then(() => {
        if (this.gathering?.ids === ids) this.gathering = undefined;
        return this.select('id = ANY($1)', [ids]);
      });
      this.gathering = { ids, found };
    }
    this.gathering.ids.push(id);
    const wanted = id.toLowerCase();
    return (await this.gathering.found).find((call) => call.id === wanted);
  }

  /** The call with the first of these keys that is in use. */
  async byKeys(keys: readonly string[]): Promise<OpenCall | undefined> {
    return (
      await this.select('idempotency = ANY($1) ORDER BY array_position($1, idempotency) LIMIT 1', [keys])
    )[0];
  }

  /** Undefined once the call has ended. */
  async contextOf(id: string): Promise<KeptContext | undefined> {
    const { rows } = await this.pool.query<{ context: string | null }>(
      'SELECT sealed_context AS context FROM open_calls WHERE id = $1',
      [id],
    );
    const context = rows[0]?.context;
    return context ? readStored(decryptPart(this.platform.keyring, id, 'context', context)) : undefined;
  }

  /** A page of a tool's oldest calls that can go on, and no more than it has room for. */
  queued({ tool, room, after, except }: QueuedQuery): Promise<QueuedCall[]> {
    return this.select<QueuedCall>(
      `status = 'queued' AND tool = $1 AND id > $2 AND version <> ALL($3) AND principal <> ALL($6) AND ${isReady} ORDER BY id
       LIMIT least($4, greatest(0, $5 - (SELECT count(*) FROM open_calls WHERE status = 'running' AND tool = $1)))`,
      [tool, after, except.versions, limits.callsStartedTogetherMax, room, except.principals],
      ', sealed_arguments AS "encryptedArguments", sealed_context AS "encryptedContext"',
    );
  }

  async toolsWithQueues(): Promise<string[]> {
    const found = await this.pool.query<{ tool: string }>(
      `SELECT DISTINCT tool FROM open_calls WHERE status = 'queued'`,
    );
    return found.rows.map(({ tool }) => tool);
  }

  /** A page of the calls whose status has run out. */
  overdue(after: string, withLeases: boolean): Promise<OpenCall[]> {
    return this.page(
      `due_at <= now() AND sealed_outcome IS NULL AND (status <> 'running' OR ${withLeases})`,
      after,
    );
  }

  /** A page of the waiting calls that a failover has put in doubt. */
  fromBeforeFailover(after: string): Promise<OpenCall[]> {
    return this.page(
      `status IN ('awaiting_approval', 'queued') AND effect <> 'read' AND ${predatesFailover}`,
      after,
    );
  }

  async timeline(): Promise<number | undefined> {
    const { rows } = await this.pool.query<{ timeline: number | null }>(
      'SELECT current_timeline() AS timeline',
    );
    return rows[0]?.timeline ?? undefined;
  }

  allOpen(): Promise<OpenCall[]> {
    return this.select('sealed_outcome IS NULL ORDER BY id', []);
  }

  /** The inner query keeps Postgres from walking the primary key, past a day of ended calls. */
  private page(where: string, after: string): Promise<OpenCall[]> {
    return this.select(
      `id = ANY(ARRAY(SELECT id FROM (SELECT id FROM open_calls WHERE ${where} OFFSET 0) AS found
         WHERE id > $1 ORDER BY id LIMIT $2)) ORDER BY id`,
      [after, limits.callsReadTogetherMax],
    );
  }

  private async select<Call extends OpenCall = OpenCall>(
    where: string,
    values: unknown[],
    more = '',
  ): Promise<Call[]> {
    const { rows } = await this.pool.query<Call & { ageMs: number }>(
      `SELECT ${columns} ${more} FROM open_calls WHERE ${where}`,
      values,
    );
    const now = performance.now();
    return rows.map((row) => Object.assign(row, { arrivedAt: now - row.ageMs, acceptedAt: now - row.ageMs }));
  }
}
