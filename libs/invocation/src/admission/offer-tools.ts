import { toPage, type OfferedTool, type Page, type PageQuery } from '#contracts';
import type { Snapshot } from '#snapshot';
import type { CallContext } from '../call.js';
import { findTool } from './find-tool.js';

/** The tools that this caller may use, by name, each in the version that a call would get. */
export function offerTools(
  snapshot: Snapshot,
  { caller, endUser }: Pick<CallContext, 'caller' | 'endUser'>,
  { cursor = '', limit }: PageQuery,
): Page<OfferedTool> {
  const offered: OfferedTool[] = [];
  for (const { name, group = null } of snapshot.toolsByName) {
    if (offered.length > limit) break;
    const found = name > cursor ? findTool(snapshot, caller, { tool: name, endUser }) : undefined;
    if (!found?.ok) continue;
    const { version, definition } = found.value.version;
    offered.push({
      name,
      version,
      group,
      description: definition.description,
      parameters: definition.parameters,
    });
  }
  return toPage(offered, limit, (tool) => tool.name);
}
