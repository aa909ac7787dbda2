import { findTool, type CallContext } from '#calls';
import { toPage, type OfferedGroup, type Page, type PageQuery } from '#contracts';
import { paced } from '#kernel';
import type { Snapshot } from '#snapshot';

// A group's name may be in any script, and a cursor goes into a URL.
const cursorOf = (name: string): string => Buffer.from(name).toString('base64url');

/** The groups in which this caller may use some tool, by name. */
export async function listGroups(
  snapshot: Snapshot,
  { caller, endUser }: Pick<CallContext, 'caller' | 'endUser'>,
  { cursor = '', limit }: PageQuery,
): Promise<Page<OfferedGroup>> {
  const after = Buffer.from(cursor, 'base64url').toString();
  const counts = new Map<string, number>();
  for await (const { name, group } of paced(snapshot.tools.values())) {
    if (group && group > after && findTool(snapshot, caller, { tool: name, endUser }).ok)
      counts.set(group, (counts.get(group) ?? 0) + 1);
  }
  const groups = [...counts].map(([name, tools]) => ({
    name,
    description: snapshot.groups.get(name)?.description ?? '',
    tools,
  }));
  return toPage(
    groups.sort((a, b) => (a.name < b.name ? -1 : 1)),
    limit,
    ({ name }) => cursorOf(name),
  );
}
