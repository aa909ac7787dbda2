import { createHash } from 'node:crypto';
import type { Definition, ImportRequest, ToolEntry } from '#contracts';
import {
  canonicalJson,
  limits,
  readStored,
  storable,
  writeJson,
  type JsonObject,
  type Sentence,
} from '#kernel';
import type { Db } from '#platform';

export const offeredFields = ['description', 'parameters', 'effect', 'http', 'mcp'] as const;

/** What a source said of one tool. */
export interface Seen {
  /** Of each of `offeredFields` as the source had it. They tell its changes from an admin's. */
  readonly digests: readonly string[];
  /** The source's schema, where the tool has another. Otherwise a version holds it, and its digest finds it. */
  readonly parameters?: JsonObject;
  /** The version that was made from it. Without one, it counts as older than all. */
  readonly version?: number;
}

/** What the source said last. */
export interface Remembered extends Seen {
  readonly tool: string;
  readonly source: string;
  /** What it said before, oldest first, since a rollback goes back to a version that was made from one of these. */
  readonly earlier?: readonly Seen[];
}

export const isUnchanged = (last: Seen, digests: readonly string[]): boolean =>
  last.digests.join() === digests.join();

/** `last`, followed by what the source says now. With `isOfferedAgain`, the same words have made another version. */
export function followedBy(
  last: Remembered | undefined,
  now: Remembered,
  isOfferedAgain: boolean,
): Remembered {
  if (!last) return now;
  const { tool: _tool, source: _source, earlier, ...seen } = last;
  if (isUnchanged(last, now.digests) && !isOfferedAgain) return { ...now, version: last.version, earlier };
  const others = (earlier ?? []).filter(
    (one) => one.version !== seen.version || !isUnchanged(one, seen.digests),
  );
  return { ...now, earlier: [...others, seen].slice(-limits.importHistoryMax) };
}

/** What a source said at its last import or check, and how it was imported. */
export interface Memory extends Pick<ImportRequest, 'prefix' | 'group' | 'include'> {
  readonly tools: readonly Remembered[];
  /** Also those that were left out or retired, which a check must not bring in. */
  readonly sources: readonly string[];
}

const digestOf = (value: unknown): string =>
  createHash('sha256').update(canonicalJson(value)).digest('base64url').slice(0, 16);

export const digestsOf = (offered: Pick<ToolEntry, (typeof offeredFields)[number]>): string[] =>
  offeredFields.map((field) => digestOf(offered[field]));

/** The schema that the source had for a tool, if that can be found. */
export async function recallParameters(
  db: Db,
  tool: string,
  { digests, parameters }: Seen,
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
  { error, ...found }: { memory?: Memory; vanished?: string[]; error?: Sentence },
): Promise<void> {
  const row = {
    upstream,
    checkedAt: new Date(),
    memory: found.memory && writeJson(found.memory),
    vanished: found.vanished,
    error: error ? storable(error.message) : null,
    errorWording: error?.wording ? writeJson(error.wording) : null,
  };
  await db.import.upsert({ where: { upstream }, create: row, update: row });
}
