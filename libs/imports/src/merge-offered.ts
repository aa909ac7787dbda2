import type { ToolEntry } from '#contracts';
import { cloneObject, isObject, member, type Json } from '#kernel';
import { offeredFields } from './memory.js';
import type { Offered } from './offer.js';

/** Takes only the fields that the source has changed, so that an admin's own wording and policies stay. */
export function mergeOffered(
  old: ToolEntry,
  offered: Offered,
  digests: readonly string[],
  before: readonly string[] | undefined,
): ToolEntry {
  const changed = offeredFields.filter((field, index) =>
    before ? before[index] !== digests[index] : field !== 'effect',
  );
  const entry = { ...old, ...Object.fromEntries(changed.map((field) => [field, offered[field]])) };
  if (changed.includes('parameters')) {
    entry.parameters = cloneObject(offered.parameters);
    keepMasks(old.parameters, entry.parameters);
  }
  if (entry.effect !== 'read') Object.assign(entry, { cache: undefined, fallback: undefined });
  if (entry.effect === 'write') entry.retries = undefined;
  return entry;
}

/** Only an admin takes a mask off. */
function keepMasks(old: Json | undefined, fresh: Json | undefined): void {
  if (Array.isArray(old) && Array.isArray(fresh)) old.forEach((item, index) => keepMasks(item, fresh[index]));
  if (!isObject(old) || !isObject(fresh)) return;
  if (old.writeOnly === true) fresh.writeOnly = true;
  for (const [key, item] of Object.entries(old)) keepMasks(item, member(fresh, key));
}
