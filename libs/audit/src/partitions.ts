import { firstIdAt, limits } from '#kernel';
import { every, type Platform, type Stop } from '#platform';

/** Keeps monthly partitions made ahead. A month that has none goes to the default one, so no call is refused. */
export async function keepPartitions(platform: Platform): Promise<Stop> {
  const report = (error: unknown): void => platform.tally.note('partition_not_made', { err: error });
  const makeAll = async (): Promise<void> => {
    const now = new Date();
    const month = (ahead: number): Date =>
      new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + ahead));
    for (let ahead = 0; ahead <= limits.partitionMonthsAhead; ahead++) {
      const suffix = month(ahead).toISOString().slice(0, 7).replace('-', '_');
      const [first, next] = [firstIdAt(month(ahead)), firstIdAt(month(ahead + 1))];
      await platform.prisma
        .$executeRaw`SELECT add_partitions(${suffix}, ${first}::uuid, ${next}::uuid)`.catch(report);
    }
  };
  await makeAll();
  return every(limits.partitionCheckEveryMs, makeAll, report);
}
