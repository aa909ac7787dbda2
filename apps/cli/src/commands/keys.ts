import { spanMs, type KeyView, type NewKey, type Page } from '#contracts';
import { limits } from '#kernel';
import { print, remark, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';

export interface NewKeyOptions extends RemoteOptions {
  readonly expires?: string;
  readonly label?: string;
}

const keysOf = (principal: string): string => `/api/principals/${encodeURIComponent(principal)}/keys`;

/** The key alone goes to standard output, so that `KEY=$(toolgate keys create …)` works. */
export function showNewKey({ id, key, principal, expiresAt }: NewKey): void {
  remark(`Key ${id} for ${principal}${expiresAt ? `, until ${expiresAt}` : ''}. It is shown only this once:`);
  say(key);
}

export async function createKey(principal: string, options: NewKeyOptions): Promise<void> {
  const span = spanMs(options.expires ?? '');
  const expiresAt = span === undefined ? options.expires : new Date(Date.now() + span);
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

export type RevokeOptions = RemoteOptions & { readonly force?: boolean };

export async function revokeKey(id: string, options: RevokeOptions): Promise<void> {
  const answer = await ask<KeyView>('admin', options, {
    method: 'DELETE',
    path: `/api/keys/${encodeURIComponent(id)}${options.force ? '' : '?unlessLast'}`,
  });
  print(answer, options, ({ principal }) => say(`Revoked the key ${id} of ${principal}.`));
  if (answer.error?.code === 'conflict') remark('To revoke it all the same, add --force.');
}
