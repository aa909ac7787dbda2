import type { HttpBinding, ToolEntry } from '#contracts';
import { Findings, objectIn, type JsonObject } from '#kernel';
import { defineTool } from '#registry';
import { digestsOf, offeredFields } from './memory.js';
import type { Offered } from './offer.js';
import { carryEdits, restoreEdits } from './schema/carry-edits.js';

/** What the source said of a tool the last time, as far as that is known. */
export interface Earlier {
  readonly digests?: readonly string[];
  readonly parameters: () => Promise<JsonObject | undefined>;
}

/**
 * Takes only the fields that the source has changed, so that an admin's own wording and policies stay.
 * Its `lostEdits` are those that this merge lost.
 */
export async function mergeOffered(old: ToolEntry, offered: Offered, earlier: Earlier): Promise<ToolEntry> {
  const digests = digestsOf(offered);
  const changed = offeredFields.filter((field, index) => {
    if (field === 'effect' && (!earlier.digests || (old.mcp && !old.importedEffect))) return false;
    return earlier.digests?.[index] !== digests[index];
  });
  const entry = { ...old, ...Object.fromEntries(changed.map((field) => [field, offered[field]])) };
  if (entry.http && old.http && changed.includes('http'))
    entry.http = withAdditions(entry.http, old, earlier);
  if (old.importedEffect) entry.importedEffect = entry.effect;
  if (entry.effect !== 'read') Object.assign(entry, { cache: undefined, fallback: undefined });
  if (entry.effect === 'write') entry.retries = undefined;
  if (!changed.includes('parameters'))
    return { ...withParameters(entry, old, old.parameters ?? {}), lostEdits: [] };

  const fits = (parameters: JsonObject): boolean => isSound(withParameters(entry, old, parameters));
  const { schema, lost } = carryEdits(
    { base: await earlier.parameters(), edited: old.parameters ?? {}, offered: offered.parameters },
    fits,
  );
  return { ...withParameters(entry, old, restoreEdits(schema, old.lostEdits ?? [], fits)), lostEdits: lost };
}

/** Keeps what an admin told the binding because documents seldom say it: how to poll, and where slashes stay. */
function withAdditions(http: HttpBinding, old: ToolEntry, { digests }: Earlier): HttpBinding {
  const at = offeredFields.indexOf('http');
  const isEdited = digestsOf({ http: old.http && { ...old.http, poll: undefined } })[at] !== digests?.[at];
  const params = { ...http.params };
  for (const [name, { allowSlashes, otherPaths = [] }] of Object.entries(
    isEdited ? (old.http?.params ?? {}) : {},
  )) {
    const param = params[name];
    if (!allowSlashes || param?.in !== 'path' || param.allowSlashes) continue;
    const guards = [...new Set([...otherPaths, ...(param.otherPaths ?? [])])];
    params[name] = { ...param, allowSlashes, otherPaths: guards.length > 0 ? guards : undefined };
  }
  return { ...http, params, poll: old.http?.poll };
}

/** An argument that an admin added keeps its place in the request. */
function withParameters(entry: ToolEntry, old: ToolEntry, parameters: JsonObject): ToolEntry {
  if (!entry.http?.params) return { ...entry, parameters };
  const own = Object.entries(old.http?.params ?? {}).filter(
    ([name]) =>
      Object.hasOwn(objectIn(parameters.properties), name) && !Object.hasOwn(entry.http?.params ?? {}, name),
  );
  return {
    ...entry,
    parameters,
    http: { ...entry.http, params: { ...entry.http.params, ...Object.fromEntries(own) } },
  };
}

function isSound(entry: ToolEntry): boolean {
  const findings = new Findings();
  defineTool(entry, [], findings);
  return findings.problems.length === 0;
}
