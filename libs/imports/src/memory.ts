import { createHash } from 'node:crypto';
import type { Definition, ImportRequest, ToolEntry } from '#contracts';
import { canonicalJson, readStored, storable, writeJson, type JsonObject } from '#kernel';
import type { Db } from '#platform';
import type { Offered } from './offer.js';

export const offeredFields = ['description', 'parameters', 'effect', 'http', 'mcp'] as const;

export interface Remembered {
  readonly tool: string;
  readonly source: string;
  /** Of each of `offeredFields` as the source last had it. They tell its changes from an admin's. */
  readonly digests: readonly string[];
  /** The source's schema, where the tool has another. Otherwise a version holds it, and its digest finds it. */
  readonly parameters?: JsonObject;
}

/** What a source said at its last import or check, and how it was imported. */
export interface Memory extends Pick<ImportRequest, 'prefix' | 'group' | 'include'> {
  readonly tools: readonly Remembered[];
  /** Also those that were left out or retired, which a check must not bring in. */
  readonly sources: readonly string[];
}

const digestOf = (value: unknown): string =>
  createHash('sha256').update(canonicalJson(value)).digest('base64url').slice(0, 16);

export const digestsOf = (offered: Offered): string[] =>
  offeredFields.map((field) => digestOf(offered[field]));

/** The schema that the source last had for a tool, if that can be found. */
export async function recallParameters(
  db: Db,
  { tool, digests, parameters }: Remembered,
): Promise<JsonObject | undefined> {
  if (parameters) return parameters;
  const versions = await db.toolVersion.findMany({ where: { toolName: tool }, select: { definition: true } });
  return versions
    .map(({ definition }) => readStored<Definition>(definition).parameters)
    .find((schema) => digestOf(schema) === digests[offeredFields.indexOf('parameters')]);
}

/** Where a tool came from, for one that arrived by a manifest. */
export const sourceOf = ({ http, mcp }: ToolEntry): string | undefined =>
  mcp?.tool ?? (http?.params && `${http.method} ${http.path}`);

export async function recall(db: Db, upstream: string): Promise<{ memory?: Memory; vanished: string[] }> {
  const row = await db.import.findUnique({ where: { upstream } });
  return { memory: row?.memory ? readStored<Memory>(row.memory) : undefined, vanished: row?.vanished ?? [] };
}

export async function remember(
  db: Db,
  upstream: string,
  found: { memory: Memory; vanished: string[]; outdated: string[] } | { error: string },
): Promise<void> {
  const fields =
    'error' in found
      ? { error: storable(found.error) }
      : {
          memory: writeJson(found.memory),
          vanished: found.vanished,
          error: storable(found.outdated.slice(0, 5).join(' ')) || null,
        };
  const row = { upstream, checkedAt: new Date(), ...fields };
  await db.import.upsert({ where: { upstream }, create: row, update: row });
}
