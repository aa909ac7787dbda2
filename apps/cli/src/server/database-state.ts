import { OperatorError } from '#kernel';
import { restoreMark, type Db } from '#platform';

export const unfinished =
  'A restore of this database did not finish, and its waiting calls could run twice. Run: toolgate restore --settle';

export async function refuseUnfinishedRestore(db: Db): Promise<void> {
  const marks = await db.$queryRaw<unknown[]>`SELECT 1 WHERE to_regclass(${restoreMark}) IS NOT NULL`;
  if (marks.length > 0) throw new OperatorError(unfinished);
}

/** Every server listens for changes, for as long as it runs. */
export async function isServed(db: Db): Promise<boolean> {
  const listeners = await db.$queryRaw<unknown[]>`
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN "toolgate%'`;
  return listeners.length > 0;
}
