import { recoverOwnerKey } from '#configuration';
import { readSettings } from '#platform';
import { print } from '../client/print.js';
import { Lifetime } from '../server/lifetime.js';
import { openPlatform } from '../server/open-platform.js';
import { showNewKey } from './keys.js';

export async function recover(owner: string | undefined, options: { json?: boolean }): Promise<void> {
  const lifetime = new Lifetime();
  try {
    const platform = await openPlatform(readSettings(process.env), lifetime, 'visit');
    const issued = await recoverOwnerKey(platform, owner);
    print(issued.ok ? issued.value : { error: issued.error }, options, showNewKey);
  } finally {
    await lifetime.end();
  }
}
