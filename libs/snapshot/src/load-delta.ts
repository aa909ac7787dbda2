import { mappingFromRow, principalFromRow, roleFromRow } from '#access';
import type { ToolSettings, VersionState } from '#contracts';
import { paced, readStored } from '#kernel';
import type { Db, Platform } from '#platform';
import { agentFromRow, groupFromRow } from '#registry';
import { liveRolloutOf, liveStates } from '#releases';
import { serveUpstream } from './serve-upstream.js';
import { ServedVersion, type ServedTool } from './served.js';
import type { Delta, Patch, Snapshot } from './snapshot.js';

/** Reads the rows that changed after `previous`, and no others. */
export async function loadDelta(db: Db, platform: Platform, previous: Snapshot | undefined): Promise<Delta> {
  const where = { revision: { gt: previous?.revision ?? 0 } };
  const { revision } = await db.installation.findFirstOrThrow();
  const upstreams = (await db.upstream.findMany({ where })).map(
    (row) => [row.name, row.retired ? undefined : serveUpstream(platform, row)] as const,
  );
  return {
    revision,
    upstreams,
    tools: await loadTools(db, previous),
    groups: (await db.toolGroup.findMany({ where })).map((row) => [
      row.name,
      row.retired ? undefined : groupFromRow(row),
    ]),
    agents: (await db.agent.findMany({ where })).map((row) => [
      row.name,
      row.retired ? undefined : agentFromRow(row),
    ]),
    roles: (await db.role.findMany({ where })).map((row) => [
      row.name,
      row.retired ? undefined : roleFromRow(row),
    ]),
    principals: (await db.principal.findMany({ where })).map((row) => [
      row.name,
      row.retired ? undefined : principalFromRow(row),
    ]),
    ssoMappings: (await db.ssoMapping.findMany({ where })).map((row) => [
      row.name,
      row.retired ? undefined : mappingFromRow(row),
    ]),
    keys: (await db.apiKey.findMany({ where })).map(({ hash, id, principalName, expiresAt, revokedAt }) => [
      hash,
      revokedAt ? undefined : { id, principal: principalName, expiresAt },
    ]),
  };
}

interface ToolRow {
  name: string;
  settings: string;
  /** Null for a retired tool, which has no live version. */
  version: number | null;
  state: VersionState;
  definition: string;
}

async function loadTools(db: Db, previous: Snapshot | undefined): Promise<Patch<ServedTool>> {
  const rows = await db.$queryRaw<ToolRow[]>`
    SELECT name, settings, version, state, definition
    FROM tools LEFT JOIN tool_versions ON tool = name AND state <> 'retired'
    WHERE revision > ${previous?.revision ?? 0}`;
  const live = rows.length > 0 ? await db.rollout.findMany({ where: { state: liveStates } }) : [];
  const rollouts = new Map(live.map((row) => [row.tool, liveRolloutOf(row)]));
  const tools = new Map<string, ServedTool | undefined>();
  for await (const { name, settings, version, state, definition } of paced(rows)) {
    if (version === null) {
      tools.set(name, undefined);
      continue;
    }
    const served =
      previous?.tools.get(name)?.versions.get(version)?.served ?? new ServedVersion(version, definition);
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
