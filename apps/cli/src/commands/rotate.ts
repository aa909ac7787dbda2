import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '#kernel';
import { readSettings, WrongKey } from '#platform';
import { print, say } from '../client/print.js';
import { Lifetime } from '../server/lifetime.js';
import { localSecret } from '../server/local-secret.js';
import { openPlatform } from '../server/open-platform.js';
import { rotateSecret } from '../server/rotate-secret.js';

export async function rotate(options: { json?: boolean }): Promise<void> {
  const settings = readSettings(process.env);
  const { dataDir, secretKey, newSecretKey } = settings;
  if (secretKey && !newSecretKey)
    throw new OperatorError('Set TOOLGATE_NEW_SECRET_KEY too. Make one with: openssl rand -base64 32');
  // A generated key is on disk before the database needs it.
  const nextSecret = (): string => newSecretKey ?? localSecret(dataDir, 'secret-key.next', true);

  const lifetime = new Lifetime();
  try {
    const rotated = await openPlatform(settings, lifetime, 'visit').then(
      (platform) => rotateSecret(platform, nextSecret()),
      async (error: unknown) => {
        if (!(error instanceof WrongKey)) throw error;
        // An earlier try may have been cut off after its commit.
        await openPlatform({ ...settings, secretKey: nextSecret() }, lifetime, 'visit');
        return undefined;
      },
    );
    const error = rotated?.ok === false ? rotated.error : undefined;
    if (!error && !newSecretKey) renameSync(join(dataDir, 'secret-key.next'), join(dataDir, 'secret-key'));
    print({ rotated: !error, error }, options, () =>
      say(
        newSecretKey
          ? 'Rotated. Start every replica with the new key as TOOLGATE_SECRET_KEY.'
          : `Rotated. Back up ${join(dataDir, 'secret-key')} again.`,
      ),
    );
  } finally {
    await lifetime.end();
  }
}
