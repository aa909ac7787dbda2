import { firstIdAt, limits } from '#kernel';
import type { Platform } from '#platform';

/** Makes the monthly partitions ahead of time. A month that has none goes to the default one, so no call is refused. */
export async function makePartitions({ prisma, events }: Platform): Promise<void> {
  const now = new Date();
  const month = (ahead: number): Date => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + ahead));
  for (let ahead = 0; ahead <= limits.partitionMonthsAhead; ahead++) {
    const suffix = month(ahead).toISOString().slice(0, 7).replace('-', '_');
    const [first, next] = [firstIdAt(month(ahead)), firstIdAt(month(ahead + 1))];
    await prisma.$executeRaw`SELECT add_partitions(${suffix}, ${first}::uuid, ${next}::uuid)`.catch(
      (error: unknown) => events.note('partition_not_made', { err: error }),
    );
  }
}
