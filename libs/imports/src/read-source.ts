import { applyManifest } from '#configuration';
import { connectors, wordCause, type Outbound, type UpstreamClient } from '#connectors';
import type { Actor } from '#audit';
import {
  parseRequest,
  upstreamEntrySchema,
  type ImportRequest,
  type UpstreamEntry,
  type UpstreamView,
} from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Db, Platform, Prisma } from '#platform';
import { getUpstream, viewOfUpstream } from '#registry';
import { serveUpstream, type SnapshotSync } from '#snapshot';
import { offersOfServer } from './mcp-offers.js';
import type { Source } from './offer.js';
import { sourceOfDocument } from './openapi/offers.js';
import { readOpenApi } from './openapi/read-openapi.js';
import { say } from './sentences.js';

export interface Importer {
  readonly platform: Platform;
  readonly snapshots: SnapshotSync;
  readonly outbound: Outbound;
  readonly actor: Actor;
  readonly signal: AbortSignal;
}

/** The upstream that an import is for. */
export interface Target {
  readonly view: UpstreamView;
  /** Set for one that is registered together with its tools. */
  readonly entry?: UpstreamEntry;
  readonly client: () => Promise<UpstreamClient | undefined>;
}

export async function refuseExisting(db: Db, name: string): Promise<Result<never> | undefined> {
  return (await getUpstream(db, name)).ok
    ? fail('conflict', say('import_upstream_exists', { name }))
    : undefined;
}

export async function findTarget(
  { platform, snapshots, actor }: Importer,
  name: string,
  request?: ImportRequest,
): Promise<Result<Target>> {
  if (!request?.upstream) {
    const view = await getUpstream(platform.prisma, name);
    const client = async (): Promise<UpstreamClient | undefined> => {
      await snapshots.refresh();
      return snapshots.current.upstreams.get(name)?.client;
    };
    return view.ok ? ok({ view: view.value, client }) : view;
  }
  const kind = request.document === undefined ? 'mcp' : 'http';
  const parsed = parseRequest(upstreamEntrySchema, { name, kind, ...request.upstream });
  if (!parsed.ok) return parsed;
  const refusal = await refuseExisting(platform.prisma, name);
  if (refusal) return refusal;
  // A dry run checks the entry and the actor's right to make it, before anything is sent to its URL.
  const rows: Prisma.UpstreamModel[] = [];
  const tried = await applyManifest(
    platform,
    actor,
    { upstreams: [parsed.value] },
    { dryRun: true },
    async (db) => {
      rows.push(await db.upstream.findUniqueOrThrow({ where: { name } }));
    },
  );
  if (!tried.ok) return tried;
  const [row] = rows as [Prisma.UpstreamModel];
  return ok({
    view: viewOfUpstream(row),
    entry: parsed.value,
    client: () => Promise.resolve(serveUpstream(platform, row)?.client),
  });
}

export async function readSource(
  { outbound, signal }: Importer,
  target: Target,
  request?: ImportRequest,
): Promise<Result<Source>> {
  const upstream = target.view;
  const { name, kind } = upstream;
  const document = request?.document;
  const { importsFrom } = connectors[kind];
  if (!request && importsFrom !== 'listTools')
    return fail('upstream_unreachable', say('import_credentials_unreadable', { name }));
  if (!importsFrom) return fail('invalid_request', say('import_no_list', { name, kind }));
  if (importsFrom === 'openapi') {
    if (document === undefined) return fail('invalid_request', say('import_needs_document', { name }));
    const openApi = await readOpenApi(document, request?.documentUrl);
    return openApi.ok ? ok(sourceOfDocument(openApi.value, upstream)) : openApi;
  }
  if (document !== undefined) return fail('invalid_request', say('import_takes_no_document', { name }));
  const client = await target.client();
  if (!client?.listTools) return fail('upstream_unreachable', say('import_credentials_unreadable', { name }));
  const listed = await client.listTools(outbound, signal);
  return listed.ok
    ? ok({ offers: offersOfServer(listed.value, upstream), notes: [] })
    : fail('upstream_error', say('import_list_failed', { name, cause: wordCause(listed.error) }));
}
