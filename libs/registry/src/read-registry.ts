import {
  toPage,
  type Page,
  type PageQuery,
  type ToolSearchQuery,
  type ToolSettings,
  type ToolView,
  type UpstreamView,
  type VersionState,
} from '#contracts';
import { fail, ok, readStored, type Result, type Wording } from '#kernel';
import { liveByName, type Db, type Prisma } from '#platform';
import { loadCatalogue, lostEditsOf } from './catalogue.js';
import { asServed, loadDistrust, type IsDistrusted } from './imported-effects.js';
import { say } from './sentences.js';
import { viewOfUpstream } from './upstream-rows.js';
import { versionsToRestore } from './version-history.js';
import { nextStates } from './version-states.js';
import { readDefinition } from './stored-definition.js';

const withVersions = { versions: { orderBy: { version: 'asc' } } } as const;

function viewOfTool(
  row: Prisma.ToolGetPayload<{ include: typeof withVersions }>,
  vanished: ReadonlySet<string>,
  isDistrusted: IsDistrusted,
): ToolView {
  return {
    name: row.name,
    ...readStored<ToolSettings>(row.settings),
    retired: row.retired,
    vanished: vanished.has(row.name) || undefined,
    stable: row.versions.find(({ state }) => state === 'stable')?.version ?? null,
    versions: row.versions.map(({ version, state, createdAt, createdBy, definition, ...more }) => ({
      version,
      state: state as VersionState,
      nextStates: nextStates[state as VersionState],
      createdAt: createdAt.toISOString(),
      createdBy,
      lostEdits: lostEditsOf(more),
      ...asServed(readDefinition(definition), more, isDistrusted),
    })),
    rollout: null,
  };
}

async function loadVanished(db: Db): Promise<ReadonlySet<string>> {
  return new Set(
    (await db.import.findMany({ select: { vanished: true } })).flatMap(({ vanished }) => vanished),
  );
}

export const wordingOfCheck = ({ errorWording }: { errorWording: string | null }): Wording | undefined =>
  errorWording === null ? undefined : readStored<Wording>(errorWording);

async function withChecks(db: Db, rows: readonly Prisma.UpstreamModel[]): Promise<UpstreamView[]> {
  const checks = await db.import.findMany({
    // A row with neither only holds the time from which the first check is due.
    where: { upstream: { in: rows.map(({ name }) => name) }, NOT: { memory: null, error: null } },
    omit: { memory: true },
  });
  return rows.map((row) => {
    const check = checks.find(({ upstream }) => upstream === row.name);
    return {
      ...viewOfUpstream(row),
      check: check && {
        at: check.checkedAt.toISOString(),
        error: check.error,
        wording: wordingOfCheck(check),
        vanished: check.vanished,
      },
    };
  });
}

export async function listTools(db: Db, query: ToolSearchQuery): Promise<Page<ToolView>> {
  const { q = '', state = '', cursor = '', limit } = query;
  // A tool is found by what it serves and by its working version. One with neither is found by its last version.
  const found = await db.$queryRaw<{ name: string }[]>`
    SELECT name FROM tools
      CROSS JOIN LATERAL (SELECT state, summary FROM tool_versions WHERE tool = name
                          ORDER BY state IN ('held', 'candidate', 'stable') DESC, version DESC LIMIT 1) AS working
      LEFT JOIN LATERAL (SELECT summary AS served FROM tool_versions WHERE tool = name AND state = 'stable' LIMIT 1) AS stable ON true
    WHERE retired = ${state === 'retired'} AND name > ${cursor}
      AND NOT EXISTS (SELECT FROM unnest(${q.split(/\s+/)}::text[]) AS word
                      WHERE strpos(lower(concat_ws(' ', name, summary, served, regexp_replace(settings, '"\\w+":(true|false)?', '', 'g'))), lower(word)) = 0)
      AND CASE ${state} WHEN 'held' THEN state = 'held' WHEN 'disabled' THEN strpos(settings, '"enabled":false') > 0
        WHEN 'candidate' THEN EXISTS (SELECT FROM tool_versions WHERE tool = name AND state = 'candidate') ELSE true END
    ORDER BY name LIMIT ${limit + 1}`;
  const rows = await db.tool.findMany({
    where: { name: { in: found.map(({ name }) => name) } },
    orderBy: { name: 'asc' },
    include: withVersions,
  });
  const [vanished, isDistrusted] = [await loadVanished(db), await loadDistrust(db)];
  return toPage(
    rows.map((row) => viewOfTool(row, vanished, isDistrusted)),
    limit,
    (tool) => tool.name,
  );
}

/** Finds a retired tool too, since records name its versions. */
export async function getTool(db: Db, name: string): Promise<Result<ToolView>> {
  const row = await db.tool.findUnique({ where: { name }, include: withVersions });
  if (!row) return fail('not_found', say('tool_missing', { name }));
  const last = row.retired
    ? await versionsToRestore(db, [...(await loadCatalogue(db, name)).values()])
    : undefined;
  return ok({
    ...viewOfTool(row, await loadVanished(db), await loadDistrust(db)),
    restores: last?.get(name)?.version,
  });
}

export async function listUpstreams(db: Db, query: PageQuery): Promise<Page<UpstreamView>> {
  const rows = await db.upstream.findMany(liveByName(query));
  return toPage(await withChecks(db, rows), query.limit, (upstream) => upstream.name);
}

export async function getUpstream(db: Db, name: string): Promise<Result<UpstreamView>> {
  const row = await db.upstream.findUnique({ where: { name, retired: false } });
  const [view] = await withChecks(db, row ? [row] : []);
  return view ? ok(view) : fail('not_found', say('upstream_missing', { name }));
}
