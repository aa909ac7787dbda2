import { copyFileSync, renameSync } from 'node:fs';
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
    const file = join(dataDir, 'secret-key');
    const kept = `${file}.until-${new Date().toISOString().replace(/\W/g, '')}`;
    if (!error && !newSecretKey) {
      copyFileSync(file, kept);
      renameSync(`${file}.next`, file);
    }
    print({ rotated: !error, error }, options, () =>
      say(
        newSecretKey
          ? 'Rotated. Start every replica with the new key as TOOLGATE_SECRET_KEY. Keep the old one for earlier backups.'
          : `Rotated. Back up the new ${file}. Earlier backups need the old key, which is now ${kept}.`,
      ),
    );
  } finally {
    await lifetime.end();
  }
}
