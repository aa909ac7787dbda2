import { demoKeyIds } from '#access';
import { fromDefinition, principalFromRow } from '#configuration';
import type {
  AgentEntry,
  GroupEntry,
  RoleEntry,
  SsoMappingEntry,
  ToolSettings,
  VersionState,
} from '#contracts';
import { paced, readStored } from '#kernel';
import type { Db, Platform, Prisma } from '#platform';
import { loadDistrust } from '#registry';
import { liveRolloutOf, liveStates } from '#releases';
import { serveUpstream } from './serve-upstream.js';
import { ServedVersion, type ServedKey, type ServedTool } from './served.js';
import type { Delta, Patch, Snapshot } from './snapshot.js';

const patchOf = <Row extends { name: string; retired: boolean }, T>(
  rows: readonly Row[],
  entryOf: (row: Row) => T | undefined,
): Patch<T> => rows.map((row) => [row.name, row.retired ? undefined : entryOf(row)]);

/** Reads the rows that changed after `previous`, and no others. */
export async function loadDelta(db: Db, platform: Platform, previous: Snapshot | undefined): Promise<Delta> {
  const where = { revision: { gt: previous?.revision ?? 0 } };
  const { revision } = await db.installation.findFirstOrThrow();
  return {
    revision,
    upstreams: patchOf(await db.upstream.findMany({ where }), (row) => serveUpstream(platform, row)),
    tools: await loadTools(db, previous),
    groups: patchOf(await db.toolGroup.findMany({ where }), fromDefinition<GroupEntry>),
    agents: patchOf(await db.agent.findMany({ where }), fromDefinition<AgentEntry>),
    roles: patchOf(await db.role.findMany({ where }), fromDefinition<RoleEntry>),
    principals: patchOf(await db.principal.findMany({ where }), principalFromRow),
    ssoMappings: patchOf(await db.ssoMapping.findMany({ where }), fromDefinition<SsoMappingEntry>),
    keys: await serveKeys(db, platform, await db.apiKey.findMany({ where })),
  };
}

async function serveKeys(db: Db, platform: Platform, rows: Prisma.ApiKeyModel[]): Promise<Patch<ServedKey>> {
  const demoKeys = platform.servesDemo || rows.length === 0 ? new Set() : await demoKeyIds(db);
  return rows.map(({ hash, id, principalName, expiresAt, revokedAt }) => [
    hash,
    revokedAt ? undefined : { id, principal: principalName, expiresAt, needsDemo: demoKeys.has(id) },
  ]);
}

interface ToolRow {
  name: string;
  settings: string;
  /** Null for a retired tool, which has no live version. */
  version: number | null;
  state: VersionState;
  definition: string;
  upstream: string | null;
  importedEffect: boolean | null;
}

async function loadTools(db: Db, previous: Snapshot | undefined): Promise<Patch<ServedTool>> {
  const rows = await db.$queryRaw<ToolRow[]>`
    SELECT name, settings, version, state, definition, upstream, imported_effect AS "importedEffect"
    FROM tools LEFT JOIN tool_versions ON tool = name AND state <> 'retired'
    WHERE revision > ${previous?.revision ?? 0}`;
  if (rows.length === 0) return [];
  const isDistrusted = await loadDistrust(db);
  const live = await db.rollout.findMany({ where: { state: liveStates } });
  const rollouts = new Map(live.map((row) => [row.tool, liveRolloutOf(row)]));
  const tools = new Map<string, ServedTool | undefined>();
  for await (const { name, settings, version, state, definition, ...origin } of paced(rows)) {
    if (version === null) {
      tools.set(name, undefined);
      continue;
    }
    const distrusted = isDistrusted(origin);
    const known = previous?.tools.get(name)?.versions.get(version)?.served;
    const served =
      known?.distrusted === distrusted ? known : new ServedVersion(version, definition, distrusted);
    const tool = tools.get(name) ?? {
      name,
      ...readStored<ToolSettings>(settings),
      rollout: rollouts.get(name),
      stable: undefined,
      versions: undefined,
    };
    const versions = new Map(tool.versions).set(version, { state, served });
    tools.set(name, { ...tool, versions, stable: state === 'stable' ? served : tool.stable });
  }
  return [...tools];
}
