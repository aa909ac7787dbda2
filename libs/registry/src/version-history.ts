import type { Change } from '#contracts';
import type { Db } from '#platform';
import type { ToolHead, VersionHead } from './catalogue.js';

// States and numbers do not tell in which order versions were served. The change events do.

async function eventsOf(
  db: Db,
  tools: readonly string[],
  actions: readonly Change['action'][],
): Promise<{ name: string; version: number }[]> {
  return db.$queryRaw`
    SELECT name, version FROM change_events
    WHERE kind = 'tool' AND name = ANY(${tools}::text[]) AND action = ANY(${actions}::text[]) ORDER BY revision`;
}

/** The versions that were last released after `version` was, or made after it if it never was. */
export async function releasedAfter(db: Db, tool: string, version: number): Promise<ReadonlySet<number>> {
  const order = (await eventsOf(db, [tool], ['version_created', 'released'])).map((event) => event.version);
  return new Set(order.slice(order.lastIndexOf(version) + 1));
}

/** For each retired tool, the version that it last served. One that never served has its last, if possible not a rolled-back one. */
export async function versionsToRestore(
  db: Db,
  tools: readonly ToolHead[],
): Promise<Map<string, VersionHead | undefined>> {
  const names = tools.map(({ name }) => name);
  const events = await eventsOf(db, names, ['released', 'rolled_back']);
  const served = new Map(events.map(({ name, version }) => [name, version]));
  return new Map(
    tools.map((tool) => [
      tool.name,
      tool.versions.find(({ version }) => version === served.get(tool.name)) ??
        tool.versions.findLast((head) => !hasRolledBackDefinition(tool, head)) ??
        tool.versions.at(-1),
    ]),
  );
}

export const hasRolledBackDefinition = ({ versions }: ToolHead, { digest }: VersionHead): boolean =>
  versions.some((other) => other.rolledBack && other.digest === digest);
