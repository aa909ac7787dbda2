import { PrismaPg } from '@prisma/adapter-pg';
import type pg from 'pg';
import type { PageQuery } from '#contracts';
import { codeOf, limits, messageOf } from '#kernel';
import { PrismaClient, type Prisma } from './generated/client.js';

/** Prisma, inside a transaction or not. */
export type Db = Prisma.TransactionClient;
export type { PrismaClient };

export const prismaOn = (pool: pg.Pool): PrismaClient =>
  new PrismaClient({ adapter: new PrismaPg(pool), errorFormat: 'minimal' });

/** Commits `work`, unless it throws. */
export async function inTransaction<T>(
  pool: pg.Pool,
  work: (client: pg.ClientBase) => Promise<T>,
): Promise<T> {
  const client = await pool.connect();
  let sound = false;
  try {
    await client.query('BEGIN');
    const value = await work(client);
    await client.query('COMMIT');
    sound = true;
    return value;
  } finally {
    client.release(!sound);
  }
}

/** Runs several reads against one state of the database. */
export function readConsistently<T>(prisma: PrismaClient, read: (db: Db) => Promise<T>): Promise<T> {
  return prisma.$transaction(read, {
    isolationLevel: 'RepeatableRead',
    maxWait: limits.databaseConnectMsMax,
    timeout: limits.databaseQueryMsMax,
  });
}

/** The live rows after a page's cursor, by name. */
export function liveByName({ cursor, limit }: PageQuery): {
  where: { retired: false; name: { gt?: string } };
  orderBy: { name: 'asc' };
  take: number;
} {
  return { where: { retired: false, name: { gt: cursor } }, orderBy: { name: 'asc' }, take: limit + 1 };
}

/** Postgres's own code for an error from pg or Prisma. */
export function sqlStateOf(error: unknown): string | undefined {
  // Prisma throws its adapter's error, or wraps it in one with a code of its own.
  type Wrapped = { meta?: { driverAdapterError?: Wrapped }; cause?: { originalCode?: string } };
  const wrapped = error as Wrapped | undefined;
  return (wrapped?.meta?.driverAdapterError ?? wrapped)?.cause?.originalCode ?? codeOf(error);
}

/** Whether an error from pg or Prisma says that the server is away, rather than that a query is wrong. */
export function isDatabaseAway(error: unknown): boolean {
  if (error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError)
    return false;
  return (
    /^(E(CONN|HOST|NET|AI_|NOTFOUND|PIPE|TIMEDOUT|ADDR)[A-Z_]*|08...|53...|57P..|P10..|P2024|P2028|P2037)$/.test(
      codeOf(error) ?? '',
    ) || /connect|timeout|timed out|database server|57P0/i.test(messageOf(error))
  );
}
