import { Masker } from '#arguments';
import { limits, paced } from '#kernel';
import type { Db } from '#platform';
import type { ArgumentsPayload, OutcomePayload } from './entries.js';
import { readEvidence } from './rows.js';

/**
 * For each workflow, the secrets that its input and its steps' results hold in clear, as an older release stored them.
 * A step may have been passed one under any name.
 */
export async function secretsOfWorkflows(db: Db, ids: readonly string[]): Promise<Map<string, Masker>> {
  const maskers = new Map(ids.map((id) => [id, new Masker()]));
  if (maskers.size === 0) return maskers;
  const rows = await db.$queryRaw<{ id: string; body: string }[]>`
    SELECT workflow.id, payload.body FROM unnest(${[...maskers.keys()]}::uuid[]) AS workflow (id),
      LATERAL (SELECT workflow.id, 'arguments' AS part
               UNION ALL SELECT id, 'outcome' FROM invocations WHERE parent_id = workflow.id) AS source,
      LATERAL (SELECT body FROM payloads WHERE invocation_id = source.id AND part = source.part
               AND octet_length(body) <= ${limits.workflowSecretsBytesMax} OFFSET 0) AS payload
    LIMIT ${limits.workflowSecretsPayloadsMax}`;
  for await (const { id, body } of paced(rows)) {
    const { arguments: input, result } = readEvidence<Partial<ArgumentsPayload> & OutcomePayload>(body) ?? {};
    maskers.get(id)?.maskArguments(input ?? result ?? null);
  }
  return maskers;
}
