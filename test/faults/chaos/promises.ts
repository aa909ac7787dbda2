import { sql } from '../../support/database.js';
import type { Fleet } from './fleet.js';
import type { Answer } from './traffic.js';

/** What the docs state for a replica that is cut off from Postgres. */
export const revocationMs = 10_000;

/** For each promise, what breaks it. */
export async function brokenPromises({ postgres, upstream, owner }: Fleet, answers: Answer[]) {
  const rows = await sql(
    postgres.url,
    'SELECT id, status FROM invocations LEFT JOIN outcomes ON invocation_id = id',
  );
  const statuses = new Map(rows.map(({ id, status }) => [id, status]));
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
    neverEnded: [...statuses.keys(), ...accepted.map(({ id }) => id)].filter((id) => !statuses.get(id)),
    revokedKeyWorked: answers.filter(
      ({ token, revokedMs = 0 }) => revokedMs > revocationMs && reached.has(token),
    ),
    sealsFail: verified.ok ? [] : (verified.problems ?? [verified]),
  };
}
