import type { Page } from '#contracts';
import { ask, type Answer, type RemoteOptions } from './request.js';

/** Every item of an admin list, or the answer of the page that failed. `path` has a query already. */
export async function askForAll<T>(options: RemoteOptions, path: string): Promise<Answer<{ items: T[] }>> {
  const items: T[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const next: string = cursor ? `${path}&cursor=${cursor}` : path;
    const page = await ask<Page<T>>('admin', options, { method: 'GET', path: next });
    if (page.error) return page;
    items.push(...(page.items ?? []));
    cursor = page.nextCursor ?? null;
  }
  return { items };
}
