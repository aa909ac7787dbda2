import { keysFromActor } from '#audit';
import type { Db } from '#platform';

/** Which of these keys came from `--demo`. Anyone can choose a name or a label, so only the record of who issued a key counts. */
export const demoKeysAmong = (db: Db, keys: readonly { id: string }[]): Promise<Set<string>> =>
  keysFromActor(
    db,
    'system:demo',
    keys.map(({ id }) => id),
  );
