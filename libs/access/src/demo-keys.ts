import { keysFromActor } from '#audit';
import type { Db } from '#platform';

/** The keys that came from `--demo`. Anyone can choose a name or a label, so only the record of who issued a key counts. */
export const demoKeyIds = (db: Db): Promise<Set<string>> => keysFromActor(db, 'system:demo');
