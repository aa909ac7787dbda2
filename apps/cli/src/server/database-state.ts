import { OperatorError } from '#kernel';
import { restoreMark, runningReplicas, type Db } from '#platform';

export const unfinished =
  'A restore of this database did not finish, and its waiting calls could run twice. Run: toolgate restore --settle';

export async function refuseUnfinishedRestore(db: Db): Promise<void> {
  const marks = await db.$queryRaw<unknown[]>`SELECT 1 WHERE to_regclass(${restoreMark}) IS NOT NULL`;
  if (marks.length > 0) throw new OperatorError(unfinished);
}

export async function isServed(db: Db): Promise<boolean> {
  return (await db.$queryRawUnsafe<unknown[]>(runningReplicas)).length > 0;
}
