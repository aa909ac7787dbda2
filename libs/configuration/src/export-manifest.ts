import type { Manifest } from '#contracts';
import { readConsistently, type PrismaClient } from '#platform';
import { allSections } from './sections/index.js';

const shownWhenEmpty: (keyof Manifest)[] = ['upstreams', 'tools', 'roles', 'principals'];

/** Applying the result changes nothing. It has no secrets, which an apply keeps when they are omitted. */
export function exportManifest(prisma: PrismaClient): Promise<Manifest> {
  return readConsistently(prisma, async (db) => {
    const manifest: Record<string, unknown> = {};
    for (const [key, section] of allSections) {
      const entries = await section.export(db);
      if (entries.length > 0 || shownWhenEmpty.includes(key)) manifest[key] = entries;
    }
    return manifest;
  });
}
