import { sql } from '../../support/database.js';
import { isOpen } from '../../support/kinds.js';
import type { Fleet } from './fleet.js';
import type { Answer } from './traffic.js';

/** What the docs state for a replica that is cut off from Postgres. */
export const revocationMs = 10_000;

/** How long after an answer its outcome may still be in the gateway's memory alone, while Postgres is away. */
const unwrittenMs = 10_000;

interface Recorded {
  status?: string;
  code?: string;
}

/** Whether a final answer and the record differ, other than in the ways that the docs allow. */
function contradicts(told: Answer, record: Recorded | undefined, gateways: Fleet['gateways']) {
  if (!told.id || !told.status || isOpen(told.status)) return false;
  if (told.status === record?.status || mayBeUnsure(told)) return false;
  if (!record) return told.status !== 'refused';
  // A gateway that is killed or paused may not get to write an outcome that it has told its caller.
  const stopped = gateways[told.gateway!].stops.some(
    ({ from, to }) => from < told.at! + unwrittenMs && told.at! < to + unwrittenMs,
  );
  return !(stopped && record.status === 'unknown' && record.code === 'interrupted');
}

/** A call that outlives its request is reported as `unknown` where the commit that accepts it goes unanswered. */
const mayBeUnsure = ({ status, code, tool, keyed }: Answer) =>
  status === 'unknown' && code === 'interrupted' && (keyed === true || !['read', 'write'].includes(tool));

/** For each promise, what breaks it. */
export async function brokenPromises({ postgres, upstream, owner, gateways }: Fleet, answers: Answer[]) {
  const rows = await sql(
    postgres.url,
    'SELECT id, i.tool, status, error_code AS code FROM invocations i LEFT JOIN outcomes ON invocation_id = id',
  );
  const statuses = new Map(rows.map(({ id, status }) => [id, status]));
  const records = new Map<string | undefined, Recorded>(rows.map((row) => [row.id, row]));
  const requests = upstream.requests.map(({ url, body, headers }) => ({
    url,
    token: JSON.parse(body).token,
    id: headers['idempotency-key'],
  }));
  const writes = requests
    .filter(({ url }) => url.startsWith('/write'))
    .map(({ url, token }) => `${url} ${token}`)
    .sort();
  const reached = new Set(requests.map(({ token }) => token));
  const accepted = answers.filter(({ status }) =>
    ['queued', 'running', 'succeeded', 'failed'].includes(status!),
  );
  const { body: verified } = await owner.post('/api/audit/verify');
  return {
    sentWithoutRecord: requests.filter(({ id }) => !statuses.has(id)),
    writtenTwice: writes.filter((write, index) => write === writes[index - 1]),
    writtenThoughRefused: requests.filter(
      ({ url, id }) => url.startsWith('/write') && statuses.get(id) === 'refused',
    ),
    // This upstream never says no.
    writtenThoughFailed: requests.filter(
      ({ url, id }) => url.startsWith('/write') && statuses.get(id) === 'failed',
    ),
    queuedButRefusedByBreaker: rows.filter(
      ({ tool, code }) => tool.endsWith('_later') && code === 'circuit_open',
    ),
    toldOtherwise: answers
      .map((told) => ({ told, record: records.get(told.id) }))
      .filter(({ told, record }) => contradicts(told, record, gateways)),
    neverEnded: [...statuses.keys(), ...accepted.map(({ id }) => id)].filter((id) => !statuses.get(id)),
    revokedKeyWorked: answers.filter(
      ({ token, revokedMs = 0 }) => revokedMs > revocationMs && reached.has(token),
    ),
    sealsFail: verified.ok ? [] : (verified.problems ?? [verified]),
  };
}
