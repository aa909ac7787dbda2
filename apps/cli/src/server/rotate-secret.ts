import { endSessions } from '#access';
import { commitChange, Sealer, SigningKey, vouchForKeys } from '#audit';
import { reencryptOpenCalls } from '#calls';
import { fail, ok, type Result } from '#kernel';
import { Keyring, type Platform } from '#platform';
import { reencryptUpstreams } from '#registry';
import { isServed } from './database-state.js';

const stillRunning = fail(
  'conflict',
  'Toolgate is still running on this database. Stop every replica, and then rotate.',
);

/** Moves the database to another secret key in one transaction, so that a failure leaves the old key working. */
export async function rotateSecret(platform: Platform, nextSecret: string): Promise<Result<unknown>> {
  const [old, next] = [platform.keyring, new Keyring(nextSecret)];
  if (next.check === old.check) return fail('invalid_request', 'The new key is the same as the present one.');
  if (await isServed(platform.prisma)) return stillRunning;
  // Rows that wait have MACs that only the old key can check.
  const sealer = new Sealer(platform);
  const retired = await sealer.retire();
  const { publicKey } = new SigningKey(next);
  if (retired.some((key) => key.publicKey === publicKey))
    return fail('invalid_request', 'The new key was used before. Make a fresh one.');

  return commitChange(
    platform,
    { name: 'system:rotation' },
    async ({ db, changes }) => {
      if ((await db.sealQueue.count()) > 0 || (await isServed(db))) return stillRunning;
      await reencryptUpstreams(db, old, next);
      await reencryptOpenCalls(db, old, next);
      await endSessions(db, {});
      await vouchForKeys(db, retired, next);
      await db.installation.updateMany({
        data: { keyCheck: next.check, sealedDigestKey: old.encryptDigestKeyFor(next) },
      });
      changes.push({
        kind: 'secret_key',
        name: 'TOOLGATE_SECRET_KEY',
        action: 'rotated',
        before: { sealKey: sealer.key.publicKey },
        after: { sealKey: publicKey },
      });
      return ok(undefined);
    },
    { keyring: next },
  );
}
