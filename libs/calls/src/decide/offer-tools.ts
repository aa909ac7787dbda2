import { Parameters } from '#arguments';
import type { ModelTool } from '#connectors';
import { toPage, type OfferedTool, type Page, type PageQuery } from '#contracts';
import type { ServedTool, ServedVersion, Snapshot } from '#snapshot';
import type { CallContext } from '../call.js';
import { findTool } from './find-tool.js';

export function offeredAs(
  { name, group }: ServedTool,
  { version, definition, offeredSchema }: ServedVersion,
): OfferedTool {
  return {
    name,
    version,
    group: group ?? null,
    description: definition.description,
    parameters: offeredSchema,
  };
}

/** With the schema that model servers accept. */
export function shownToModel(
  snapshot: Snapshot,
  { name, version, description, parameters }: OfferedTool,
): ModelTool {
  const served = snapshot.tools.get(name)?.versions.get(version)?.served;
  return { name, description, parameters: (served?.parameters ?? new Parameters(parameters)).simplified };
}

/** The tools that this caller may use, by name, each in the version that a call would get. */
export function offerTools(
  snapshot: Snapshot,
  { caller, endUser }: Pick<CallContext, 'caller' | 'endUser'>,
  { cursor = '', limit }: PageQuery,
): Page<OfferedTool> {
  const offered: OfferedTool[] = [];
  for (const { name } of snapshot.toolsByName) {
    if (offered.length > limit) break;
    const found = name > cursor ? findTool(snapshot, caller, { tool: name, endUser }) : undefined;
    if (found?.ok) offered.push(offeredAs(found.value.tool, found.value.version));
  }
  return toPage(offered, limit, (tool) => tool.name);
}
