import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import { isSsoName } from '#access';
import { decisionOf } from '#calls';
import {
  decisionSchema,
  type Decision,
  type Manifest,
  type Preview,
  type PreviewQuery,
  type WhyUndecidable,
} from '#contracts';
import { batchesOf, firstIdAt, limits, ok, paced, writeJson, type JsonObject, type Result } from '#kernel';
import { type Platform } from '#platform';
import type { Snapshot } from '#snapshot';
import { proposedSnapshot } from './proposed-snapshot.js';
import { callerIn, payloadIn, testsNewClaims, type Payload } from './recorded-caller.js';
import { replay, ssoSignatureOf, treatmentOf, type Recorded, type Treatment } from './replay.js';

type Call = Recorded & { readonly bytes: number | null };

/** How the two configurations treat a call, or why that cannot be told. Undefined where it is alike. */
type Comparison = readonly [now: Treatment, next: Treatment] | WhyUndecidable | undefined;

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
  const hidesClaims = !seesPayloads && testsNewClaims(current, proposed.value);
  const pool = platform.pools.get('main');

  for await (const page of recordedCalls(pool, query)) {
    const calls = page.slice(0, query.limit - preview.examined);
    preview.examined += calls.length;
    preview.complete = calls.length === page.length;
    const affected: Call[] = [];
    for await (const call of paced(calls)) if (compare(call)) affected.push(call);
    for await (const [call, { args, claims }] of withPayloads(pool, affected, seesPayloads)) {
      const both: Comparison = hidesClaims && claims ? 'needs_auditor' : compare(call, claims);
      if (!both) continue;
      const recorded = current.tools.get(call.tool)?.versions.get(call.version ?? 0)?.served;
      const [today, after] =
        typeof both === 'string'
          ? [both, both]
          : [replay(call, both[0], recorded, args), replay(call, both[1], recorded, args)];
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

/** Without its claims, an SSO call gets `sso` if any SSO user's calls of that tool could be treated differently. */
function comparer(
  current: Snapshot,
  proposed: Snapshot,
): (call: Recorded, claims?: JsonObject) => Comparison {
  function compare(call: Recorded, claims?: JsonObject): Comparison {
    if (isSsoName(call.principal) && !claims)
      return ssoSignatureOf(current, call.tool) === ssoSignatureOf(proposed, call.tool) ? undefined : 'sso';
    const [before, after] = [callerIn(current, call, claims), callerIn(proposed, call, claims)];
    if (before === 'sso' || after === 'sso') return 'sso';
    const [now, next] = [treatmentOf(current, call, before), treatmentOf(proposed, call, after)];
    return now?.signature === next?.signature ? undefined : [now, next];
  }
  const known = new LRUCache<string, [Comparison]>({ max: 1000 });
  return (call, claims) => {
    // The end user matters only where a rollout chooses the version by it.
    const key =
      isSsoName(call.principal) && !claims
        ? `: ${call.tool}`
        : `${call.principal} ${call.tool} ${call.pin} ${current.tools.get(call.tool)?.rollout ? call.endUser : ''} ${claims ? writeJson(claims) : ''}`;
    const found = known.get(key) ?? [compare(call, claims)];
    known.set(key, found);
    return found[0];
  };
}

/** Newest first, up to one past the limit. */
async function* recordedCalls(pool: pg.Pool, { from, to, limit }: PreviewQuery): AsyncGenerator<Call[]> {
  let before = firstIdAt(to ?? Date.now() + limits.lateRecordMsMax);
  for (let left = limit + 1; left > 0;) {
    const { rows } = await pool.query<Call>(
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
async function* withPayloads(
  pool: pg.Pool,
  calls: readonly Call[],
  seesPayloads: boolean,
): AsyncGenerator<[Call, Payload]> {
  for (const batch of batchesOf(calls, limits.pagePayloadBytesMax, ({ bytes }) => bytes ?? 0)) {
    const { rows } = await pool.query<{ id: string; body: string }>(
      `SELECT invocation_id AS id, body FROM payloads WHERE invocation_id = ANY($1) AND part = 'arguments'`,
      [batch.filter(({ principal }) => seesPayloads || isSsoName(principal)).map(({ id }) => id)],
    );
    const bodies = new Map(rows.map(({ id, body }) => [id, body]));
    for await (const call of paced(batch)) yield [call, payloadIn(bodies.get(call.id), seesPayloads)];
  }
}
