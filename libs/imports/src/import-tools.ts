import { commitChange, type Actor } from '#audit';
import { applyManifest, readDocument } from '#configuration';
import { connectors, type Outbound } from '#connectors';
import type { ImportReport, ImportRequest, UpstreamView } from '#contracts';
import { fail, limits, ok, type Json, type Problem, type Result } from '#kernel';
import { readConsistently, type Platform } from '#platform';
import { exportTools, getUpstream } from '#registry';
import type { SnapshotSync } from '#snapshot';
import { offersOfServer } from './mcp-offers.js';
import { recall, recallParameters, remember } from './memory.js';
import type { Offer } from './offer.js';
import { OpenApiDocument } from './openapi/document.js';
import { offersOfDocument } from './openapi/offers.js';
import { warnOfBasePath } from './openapi/servers.js';
import { planImport } from './plan-import.js';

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
    await remember(prisma, name, { error: report.error.message });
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
  if (!importsFrom || (importsFrom === 'openapi' && !request))
    return fail('invalid_request', `${name} has kind: ${kind}, and so has no list of tools.`);
  if (importsFrom === 'openapi') {
    if (document === undefined)
      return fail(
        'invalid_request',
        `${name} is an HTTP upstream, so the import needs its OpenAPI document.`,
      );
    // A page or a log would otherwise be refused for its YAML.
    const read: Result<Json> =
      typeof document === 'string' && /^\s*$|(openapi|swagger)["']?\s*:/.test(document)
        ? await readDocument(document.replace(/^\ufeff/, ''), undefined, {
            name: 'OpenAPI document',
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
  if (document !== undefined)
    return fail('invalid_request', `${name} is an MCP server, which lists its own tools. Send no document.`);
  await snapshots.refresh();
  const client = snapshots.current.upstreams.get(name)?.client;
  if (!client?.listTools) return fail('upstream_unreachable', `The credentials of ${name} cannot be read.`);
  const listed = await client.listTools(outbound, signal);
  return listed.ok
    ? ok({ offers: offersOfServer(listed.value, upstream), notes: [] })
    : fail('upstream_error', `The tools of ${name} could not be listed: ${listed.error}.`);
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
    const live = await db.tool.findMany({ where: { retired: false }, select: { name: true } });
    return {
      taken: new Set(live.map(({ name }) => name)),
      ...(await db.installation.findFirstOrThrow({ select: { revision: true } })),
      memory,
      flagged: vanished,
      tools: await exportTools(db, { upstream }),
    };
  });
  const planned = await planImport({
    ...state,
    upstream,
    offers,
    request,
    parametersOf: (known) => recallParameters(platform.prisma, known),
  });
  if (!planned.ok) return planned;
  const { entries, memory, warnings, outdated, ...found } = planned.value;
  if (request?.include && found.tools.length + found.skipped.length === 0)
    return fail('invalid_request', 'Nothing fits include.');

  const dryRun = request?.dryRun ?? false;
  const applied =
    entries.length > 0
      ? await applyManifest(
          platform,
          actor,
          { tools: entries },
          { dryRun, prune: false, ifRevision: revision },
        )
      : ok({ revision, changes: [], warnings: [] });
  if (!applied.ok) return applied;
  if (!dryRun) {
    await remember(platform.prisma, upstream, { memory, vanished: found.vanished, outdated });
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
  const named = applied.value.warnings.map(({ path, message }) => ({
    path: path.replace(/^tools\[(\d+)\]/, (_, index: string) => entries[Number(index)]?.name ?? ''),
    message,
  }));
  return ok({
    ...found,
    ...applied.value,
    warnings: [...notes, ...warnings, ...named].slice(0, limits.warningsShownMax),
  });
}
