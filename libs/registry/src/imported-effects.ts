import type { Definition, Effect } from '#contracts';
import type { Db } from '#platform';
import { entryOfUpstream } from './upstream-rows.js';

// A version never changes, so an effect that came from an MCP server's hints stays in its definition.
// Whether that effect counts is decided each time the version is loaded, from the upstream as it is then.

/** Whether a version's effect rests on the hints of an upstream that is not trusted. */
export type IsDistrusted = (version: { importedEffect: boolean | null; upstream: string | null }) => boolean;

export async function loadDistrust(db: Db): Promise<IsDistrusted> {
  const servers = await db.upstream.findMany();
  const trusted = new Set(
    servers.filter((row) => entryOfUpstream(row).trustAnnotations).map(({ name }) => name),
  );
  return ({ importedEffect, upstream }) => importedEffect === true && !trusted.has(upstream ?? '');
}

/** What such a version is served as: a write, without the policies that only a safe repeat allows. */
export const asWrite = (definition: Definition): Definition => ({
  ...definition,
  effect: 'write',
  retries: undefined,
  cache: undefined,
  fallback: undefined,
});

/** A definition as it is served, which is what every view and export shows. */
export function asServed(
  stored: Definition,
  version: Parameters<IsDistrusted>[0],
  isDistrusted: IsDistrusted,
): Definition & { importedEffect?: Effect } {
  const definition = isDistrusted(version) ? asWrite(stored) : stored;
  return { ...definition, importedEffect: version.importedEffect ? definition.effect : undefined };
}
