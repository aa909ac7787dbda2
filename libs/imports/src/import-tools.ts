import { commitChange, type Actor } from '#audit';
import { applyManifest, readDocument } from '#configuration';
import { connectors, wordCause, type Outbound } from '#connectors';
import type { ImportReport, ImportRequest, UpstreamView } from '#contracts';
import { fail, limits, ok, type Json, type Problem, type Result, type Sentence } from '#kernel';
import { readConsistently, type Platform } from '#platform';
import { getUpstream, loadCatalogue, type NamedVersions } from '#registry';
import type { SnapshotSync } from '#snapshot';
import { loadBases } from './load-bases.js';
import { offersOfServer } from './mcp-offers.js';
import { recall, recallParameters, remember } from './memory.js';
import type { Offer } from './offer.js';
import { OpenApiDocument } from './openapi/document.js';
import { offersOfDocument } from './openapi/offers.js';
import { warnOfBasePath } from './openapi/servers.js';
import { planImport } from './plan-import.js';
import { say } from './sentences.js';
import { settleVersions } from './settle-versions.js';

export interface Importer {
  readonly platform: Platform;
  readonly snapshots: SnapshotSync;
  readonly outbound: Outbound;
  readonly actor: Actor;
  readonly signal: AbortSignal;
}

interface Source {
  readonly offers: readonly Offer[];
  /** Warnings about the source as a whole. */
  readonly notes: readonly Problem[];
}

/** Makes tools from a document, or from a server's list. Without a request, it checks a server against its last import. */
export async function importTools(
  importer: Importer,
  name: string,
  request?: ImportRequest,
): Promise<Result<ImportReport>> {
  const { prisma } = importer.platform;
  const upstream = await getUpstream(prisma, name);
  if (!upstream.ok) return upstream;
  const source = await readSource(importer, upstream.value, request);
  let report = source.ok ? await follow(importer, name, source.value, request) : source;
  for (let tries = 1; source.ok && !report.ok && report.error.code === 'conflict' && tries < 5; tries++)
    report = await follow(importer, name, source.value, request);
  const { importsFrom } = connectors[upstream.value.kind];
  if (!report.ok && !request && importsFrom === 'listTools' && !importer.signal.aborted)
    await remember(prisma, name, { error: report.error });
  return report;
}

async function readSource(
  { snapshots, outbound, signal }: Importer,
  upstream: UpstreamView,
  request?: ImportRequest,
): Promise<Result<Source>> {
  const { name, kind } = upstream;
  const document = request?.document;
  const { importsFrom } = connectors[kind];
  if (!request && importsFrom !== 'listTools')
    return fail('upstream_unreachable', say('import_credentials_unreadable', { name }));
  if (!importsFrom) return fail('invalid_request', say('import_no_list', { name, kind }));
  if (importsFrom === 'openapi') {
    if (document === undefined) return fail('invalid_request', say('import_needs_document', { name }));
    // A page or a log would otherwise be refused for its YAML.
    const read: Result<Json> =
      typeof document === 'string' && /^\s*$|(openapi|swagger)["']?\s*:/.test(document)
        ? await readDocument(document.replace(/^\ufeff/, ''), undefined, {
            name: say('document_openapi'),
            lenient: true,
          })
        : ok(document);
    const openApi = read.ok ? OpenApiDocument.from(read.value) : read;
    if (!openApi.ok) return openApi;
    return ok({
      offers: offersOfDocument(openApi.value, upstream),
      notes: warnOfBasePath(openApi.value, upstream.url),
    });
  }
  if (document !== undefined) return fail('invalid_request', say('import_takes_no_document', { name }));
  await snapshots.refresh();
  const client = snapshots.current.upstreams.get(name)?.client;
  if (!client?.listTools) return fail('upstream_unreachable', say('import_credentials_unreadable', { name }));
  const listed = await client.listTools(outbound, signal);
  return listed.ok
    ? ok({ offers: offersOfServer(listed.value, upstream), notes: [] })
    : fail('upstream_error', say('import_list_failed', { name, cause: wordCause(listed.error) }));
}

/** A conflict means that someone changed the configuration meanwhile. */
async function follow(
  { platform, actor }: Importer,
  upstream: string,
  { offers, notes }: Source,
  request?: ImportRequest,
): Promise<Result<ImportReport>> {
  const { revision, flagged, ...state } = await readConsistently(platform.prisma, async (db) => {
    const { memory, vanished } = await recall(db, upstream);
    const catalogue = await loadCatalogue(db);
    return {
      catalogue,
      ...(await db.installation.findFirstOrThrow({ select: { revision: true } })),
      memory,
      flagged: vanished,
      bases: await loadBases(db, catalogue, { upstream, restore: request?.restore }),
    };
  });
  const planned = await planImport({
    ...state,
    upstream,
    offers,
    request,
    parametersOf: (tool, seen) => recallParameters(platform.prisma, tool, seen),
  });
  if (!planned.ok) return planned;
  const { plans, memory, warnings, outdated, ...found } = planned.value;
  if (request && plans.length + found.skipped.length === 0 && (request.include || found.leftOut.length > 0))
    return fail(
      'invalid_request',
      say(request.include ? 'import_nothing_fits' : 'import_nothing_fits_remembered'),
    );

  const dryRun = request?.dryRun ?? false;
  const entries = plans.flatMap(({ entry }) => entry ?? []);
  let versions: NamedVersions = new Map();
  const applied =
    entries.length > 0
      ? await applyManifest(
          platform,
          actor,
          { tools: entries },
          { dryRun, ifRevision: revision },
          (_db, named, edit) => {
            versions = named;
            return settleVersions(edit, named, { plans, before: state.catalogue, isCheck: !request });
          },
        )
      : ok({ revision, changes: [], warnings: [], drift: [] });
  if (!applied.ok) return applied;
  const unserved = new Set(applied.value.drift.map(({ tool }) => tool));
  if (!dryRun) {
    const tools = memory.tools.map((known) => ({
      ...known,
      version: known.version ?? versions.get(known.tool),
    }));
    const error = outdated
      .slice(0, 5)
      .reduce<Sentence | undefined>(
        (first, rest) => (first ? say('import_outdated_more', { first, rest }) : rest),
        undefined,
      );
    await remember(platform.prisma, upstream, {
      memory: { ...memory, tools },
      vanished: found.vanished,
      error,
    });
    const newly = found.vanished.filter((name) => !flagged.includes(name));
    if (newly.length > 0)
      await commitChange(platform, actor, ({ changes }) => {
        changes.push(
          ...newly.map(
            (name) =>
              ({ kind: 'tool', name, action: 'vanished', before: null, after: { upstream } }) as const,
          ),
        );
        return Promise.resolve(ok(undefined));
      });
  }
  // An apply's advice to retire a held version is for a manifest. An import retires its own.
  const advice = applied.value.warnings.filter(({ wording }) => wording?.code !== 'newer_version_held');
  const named = advice.map(({ path, ...sentence }) => ({
    path: path.replace(/^tools\[(\d+)\]/, (_, index: string) => entries[Number(index)]?.name ?? ''),
    ...sentence,
  }));
  const touched = new Set(
    applied.value.changes.flatMap(({ name, action }) => (action === 'version_retired' ? [] : name)),
  );
  const made = new Set(
    applied.value.changes.flatMap(({ name, action }) => (action === 'version_created' ? name : [])),
  );
  return ok({
    ...found,
    // What the source has now may be a version that exists.
    tools: plans.map(({ report: tool }) => ({
      ...tool,
      state: touched.has(tool.name) ? tool.state : 'unchanged',
      held: made.has(tool.name) && unserved.has(tool.name),
    })),
    ...applied.value,
    warnings: [...notes, ...warnings, ...named].slice(0, limits.warningsShownMax),
  });
}
