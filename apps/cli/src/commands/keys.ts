import type { KeyView, NewKey, Page } from '#contracts';
import { limits } from '#kernel';
import { print, remark, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';

export interface NewKeyOptions extends RemoteOptions {
  readonly expires?: string;
  readonly label?: string;
}

const unitMs = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

const keysOf = (principal: string): string => `/api/principals/${encodeURIComponent(principal)}/keys`;

/** The key alone goes to standard output, so that `KEY=$(toolgate keys create …)` works. */
export function showNewKey({ id, key, principal, expiresAt }: NewKey): void {
  remark(`Key ${id} for ${principal}${expiresAt ? `, until ${expiresAt}` : ''}. It is shown only this once:`);
  say(key);
}

export async function createKey(principal: string, options: NewKeyOptions): Promise<void> {
  const [, count, unit] = /^(\d{1,6})([smhd])$/.exec(options.expires ?? '') ?? [];
  const expiresAt = unit
    ? new Date(Date.now() + Number(count) * unitMs[unit as keyof typeof unitMs])
    : options.expires;
  const body = { label: options.label, expiresAt };
  print(
    await ask<NewKey>('admin', options, { method: 'POST', path: keysOf(principal), body }),
    options,
    showNewKey,
  );
}

export async function listKeys(principal: string, options: RemoteOptions): Promise<void> {
  const path = `${keysOf(principal)}?limit=${limits.pageItemsMax}`;
  print(
    await ask<Page<KeyView>>('admin', options, { method: 'GET', path }),
    options,
    ({ items, nextCursor }) => {
      for (const { id, createdAt, expiresAt, revokedAt, label } of items) {
        const state = revokedAt
          ? `revoked ${revokedAt}`
          : expiresAt
            ? `expires ${expiresAt}`
            : 'never expires';
        say([id, `created ${createdAt}`, state, label ?? ''].join('  ').trim());
      }
      if (items.length === 0) say(`${principal} has no keys.`);
      if (nextCursor) remark(`Only the newest ${items.length} are shown.`);
    },
  );
}

export async function revokeKey(id: string, options: RemoteOptions): Promise<void> {
  const answer = await ask<KeyView>('admin', options, {
    method: 'DELETE',
    path: `/api/keys/${encodeURIComponent(id)}`,
  });
  print(answer, options, ({ principal }) => say(`Revoked the key ${id} of ${principal}.`));
}
