import { issueKey } from '#access';
import { commitChange, type Actor } from '#audit';
import type { NewKey } from '#contracts';
import { fail, ok, type Result } from '#kernel';
import type { Platform } from '#platform';
import { applyWithin } from './apply-manifest.js';
import { sections } from './sections/index.js';

/** Toolgate itself. Its changes are not checked: whoever has the database and the secret key has every power. */
export const systemActor = (name: string): Actor => ({ name: `system:${name}` });

/** Makes the first principal, `owner`, while there is none. Returns its key if this made it. */
export async function createFirstOwner(
  platform: Platform,
  givenKey: string | undefined,
): Promise<string | undefined> {
  if ((await platform.prisma.principal.count()) > 0) return undefined;
  const actor = systemActor('setup');
  const created = await commitChange(platform, actor, async (edit): Promise<Result<NewKey | undefined>> => {
    // Another replica may have got here first.
    if ((await edit.db.principal.count()) > 0) return ok(undefined);
    const owner = await applyWithin(edit, {
      principals: [{ name: 'owner', roles: ['owner'], attributes: {} }],
    });
    return owner.ok ? issueKey(edit, 'owner', { label: 'first key' }, givenKey) : owner;
  });
  if (!created.ok) throw new Error(created.error.message);
  return created.value.value?.key;
}

/** A new key for an owner, for when every one is lost. It is recorded like any other. */
export async function recoverOwnerKey(platform: Platform, name: string | undefined): Promise<Result<NewKey>> {
  const actor = systemActor('recovery');
  const issued = await commitChange(platform, actor, async (edit) => {
    const owners = (await sections.principals.load(edit.db))
      .filter(({ roles }) => roles.includes('owner'))
      .map((owner) => owner.name);
    const chosen = name ?? (owners.length === 1 ? owners[0] : 'owner');
    if (chosen !== undefined && owners.includes(chosen))
      return issueKey(edit, chosen, { label: 'recovered' });
    return fail(
      'not_found',
      owners.length > 0
        ? `Name one of the owners: ${owners.join(', ')}.`
        : 'There is no owner yet. Run toolgate start first.',
    );
  });
  return issued.ok ? ok(issued.value.value) : issued;
}
