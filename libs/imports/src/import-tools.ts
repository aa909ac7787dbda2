import { commitChange } from '#audit';
import { applyManifest } from '#configuration';
import { connectors } from '#connectors';
import type { ImportReport, ImportRequest } from '#contracts';
import { fail, limits, ok, type Result, type Sentence } from '#kernel';
import { readConsistently } from '#platform';
import { loadCatalogue, type NamedVersions } from '#registry';
import { loadBases } from './load-bases.js';
import { recall, recallParameters, remember } from './memory.js';
import type { Source } from './offer.js';
import { planImport } from './plan-import.js';
import { findTarget, readSource, refuseExisting, type Importer, type Target } from './read-source.js';
import { say } from './sentences.js';
import { settleVersions } from './settle-versions.js';

/** Makes tools from a document, or from a server's list. Without a request, it checks a server against its last import. */
export async function importTools(
  importer: Importer,
  name: string,
  request?: ImportRequest,
): Promise<Result<ImportReport>> {
  const target = await findTarget(importer, name, request);
  if (!target.ok) return target;
  const source = await readSource(importer, target.value, request);
  let report = source.ok ? await follow(importer, target.value, source.value, request) : source;
  for (let tries = 1; source.ok && !report.ok && report.error.code === 'conflict' && tries < 5; tries++)
    report = await follow(importer, target.value, source.value, request);
  const { importsFrom } = connectors[target.value.view.kind];
  if (!report.ok && !request && importsFrom === 'listTools' && !importer.signal.aborted)
    await remember(importer.platform.prisma, name, { error: report.error });
  return report;
}

/** A conflict means that someone changed the configuration meanwhile. */
async function follow(
  { platform, actor }: Importer,
  { view: { name: upstream }, entry: newUpstream }: Target,
  { offers, notes }: Source,
  request?: ImportRequest,
): Promise<Result<ImportReport>> {
  const { revision, flagged, refusal, ...state } = await readConsistently(platform.prisma, async (db) => {
    const { memory, vanished } = await recall(db, upstream);
    const catalogue = await loadCatalogue(db);
    return {
      catalogue,
      ...(await db.installation.findFirstOrThrow({ select: { revision: true } })),
      memory,
      flagged: vanished,
      refusal: newUpstream && (await refuseExisting(db, upstream)),
      bases: await loadBases(db, catalogue, { upstream, restore: request?.restore }),
    };
  });
  if (refusal) return refusal;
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
          { upstreams: newUpstream && [newUpstream], tools: entries },
          { dryRun, ifRevision: revision },
          (_db, named, edit) => {
            versions = named;
            return settleVersions(edit, named, { plans, before: state.catalogue, isCheck: !request });
          },
        )
      : ok({ revision, changes: [], warnings: [], drift: [] });
  if (!applied.ok) return applied;
  const unserved = new Set(applied.value.drift.map(({ tool }) => tool));
  // A new upstream that gets no tool is not registered.
  if (!dryRun && (!newUpstream || entries.length > 0)) {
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
