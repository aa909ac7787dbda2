import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import { isSsoName } from '#access';
import { maskArgumentsAgain, type ArgumentsPayload } from '#audit';
import { decisionOf } from '#calls';
import {
  decisionSchema,
  type Decision,
  type Manifest,
  type Preview,
  type PreviewQuery,
  type WhyUndecidable,
} from '#contracts';
import { batchesOf, firstIdAt, isObject, limits, ok, paced, readStored, type Result } from '#kernel';
import { type Platform } from '#platform';
import type { Snapshot } from '#snapshot';
import { proposedSnapshot } from './proposed-snapshot.js';
import {
  replay,
  ssoSignatureOf,
  treatmentOf,
  type Arguments,
  type Recorded,
  type Treatment,
} from './replay.js';

interface Affected {
  readonly call: Recorded & { readonly bytes: number | null };
  readonly now: Treatment;
  readonly next: Treatment;
  /** A record does not hold the claims that its roles came from, so it cannot be replayed. */
  readonly ssoChanged?: boolean;
}

const pageSize = 2000;

const isDecision = (answer: Decision | WhyUndecidable): answer is Decision =>
  (decisionSchema.options as string[]).includes(answer);

/** Replays recorded calls against the configuration as it is and as it would be. Nothing runs, and nothing changes. */
export async function previewManifest(
  platform: Platform,
  current: Snapshot,
  manifest: Manifest,
  query: PreviewQuery,
  seesPayloads: boolean,
): Promise<Result<Preview>> {
  const proposed = await proposedSnapshot(platform, current, manifest, query.prune);
  if (!proposed.ok) return proposed;
  const preview: Preview = { examined: 0, complete: true, changed: [], undecidable: [], groups: [] };
  const groups = new Map<string, Preview['groups'][number]>();
  const compare = comparer(current, proposed.value);
  const pool = platform.pools.get('main');

  for await (const page of recordedCalls(pool, query)) {
    const calls = page.slice(0, query.limit - preview.examined);
    preview.examined += calls.length;
    preview.complete = calls.length === page.length;
    const affected: Affected[] = [];
    for await (const call of paced(calls)) {
      const { now, next, ssoChanged } = compare(call);
      if (ssoChanged || now?.signature !== next?.signature) affected.push({ call, now, next, ssoChanged });
    }
    // What depends on an argument's value could be used to find it out.
    for await (const [{ call, now, next, ssoChanged }, args] of withArguments(pool, affected, seesPayloads)) {
      const recorded = current.tools.get(call.tool)?.versions.get(call.version ?? 0)?.served;
      const [today, after] = ssoChanged
        ? (['sso', 'sso'] as const)
        : [replay(call, now, recorded, args), replay(call, next, recorded, args)];
      const before = isDecision(today) ? today : decisionOf(call.reason);
      if (after === before) continue;
      if (isDecision(after)) preview.changed.push({ invocationId: call.id, before, after });
      else preview.undecidable.push({ invocationId: call.id, reason: after });

      const what = {
        principal: call.principal,
        tool: call.tool,
        before,
        after: isDecision(after) ? after : ('undecidable' as const),
      };
      const key = Object.values(what).join(' ');
      const group = groups.get(key) ?? { ...what, calls: 0, example: call.id };
      group.calls++;
      groups.set(key, group);
    }
  }
  return ok({ ...preview, groups: [...groups.values()].sort((a, b) => b.calls - a.calls) });
}

function comparer(current: Snapshot, proposed: Snapshot): (call: Recorded) => Omit<Affected, 'call'> {
  const known = new LRUCache<string, Omit<Affected, 'call'>>({ max: 1000 });
  return (call) => {
    const isSso = isSsoName(call.principal);
    // The end user matters only where a rollout chooses the version by it.
    const key = isSso
      ? `: ${call.tool}`
      : `${call.principal} ${call.tool} ${call.pin} ${current.tools.get(call.tool)?.rollout ? call.endUser : ''}`;
    const both = known.get(key) ?? {
      now: treatmentOf(current, call),
      next: treatmentOf(proposed, call),
      ssoChanged: isSso && ssoSignatureOf(current, call.tool) !== ssoSignatureOf(proposed, call.tool),
    };
    known.set(key, both);
    return both;
  };
}

/** Newest first, up to one past the limit. */
async function* recordedCalls(
  pool: pg.Pool,
  { from, to, limit }: PreviewQuery,
): AsyncGenerator<Affected['call'][]> {
  let before = firstIdAt(to ?? Date.now() + limits.lateRecordMsMax);
  for (let left = limit + 1; left > 0;) {
    const { rows } = await pool.query<Affected['call']>(
      `SELECT id, principal, end_user AS "endUser", tool, version, pin, reason,
              (SELECT octet_length(body) FROM payloads WHERE invocation_id = id AND part = 'arguments') AS bytes
       FROM invocations WHERE id >= $1 AND id < $2 ORDER BY id DESC LIMIT $3`,
      [firstIdAt(from ?? 0), before, Math.min(left, pageSize)],
    );
    const last = rows.at(-1);
    if (!last) return;
    yield rows;
    before = last.id;
    left -= rows.length;
  }
}

/** Holds a bounded number of bytes at a time. */
async function* withArguments(
  pool: pg.Pool,
  affected: readonly Affected[],
  seesPayloads: boolean,
): AsyncGenerator<[Affected, Arguments]> {
  for (const batch of batchesOf(affected, limits.pagePayloadBytesMax, ({ call }) => call.bytes ?? 0)) {
    const { rows } = await pool.query<{ id: string; body: string }>(
      `SELECT invocation_id AS id, body FROM payloads WHERE invocation_id = ANY($1) AND part = 'arguments'`,
      [seesPayloads ? batch.map(({ call }) => call.id) : []],
    );
    const bodies = new Map(rows.map(({ id, body }) => [id, body]));
    for await (const entry of paced(batch))
      yield [entry, seesPayloads ? argumentsIn(bodies.get(entry.call.id)) : 'needs_auditor'];
  }
}

function argumentsIn(body: string | undefined): Arguments {
  if (body === undefined) return 'erased';
  const { arguments: args } = maskArgumentsAgain(readStored<Partial<ArgumentsPayload>>(body));
  if (args === undefined) return 'unparsed';
  return isObject(args) ? args : 'masked';
}
