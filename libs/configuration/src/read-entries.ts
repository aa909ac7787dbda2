import { toPage, type Manifest, type Page, type PageQuery } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import { liveByName, readConsistently, type Db, type PrismaClient } from '#platform';
import { allSections } from './sections/index.js';
import type { Named, PlainSection, Section } from './sections/section.js';
import { say } from './sentences.js';

export async function getEntry<T>(db: Db, section: Section<T>, name: string): Promise<Result<T>> {
  const [entry] = await section.load(db, name);
  return entry ? ok(entry) : fail('not_found', say('entry_missing', { noun: section.noun, name }));
}

export const listEntries = async <T extends Named>(
  db: Db,
  section: PlainSection<T>,
  page: PageQuery,
): Promise<Page<T>> => toPage(await section.find(db, liveByName(page)), page.limit, ({ name }) => name);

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
