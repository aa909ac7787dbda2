import { limits } from '#kernel';
import type { Db } from '#platform';

/**
 * The number of a seal up to which no row is of `from` or later, `head` at the most. Clocks may disagree, so it goes by
 * the times that the seals cover. The last seal of each block answers for the whole block.
 */
export async function sealBefore(db: Db, from: Date, head: number): Promise<number> {
  const [size, time] = [limits.sealsInBlock, from.getTime()];
  const [row] = await db.$queryRaw<{ number: number }[]>`
    WITH block AS (
      SELECT min(last) - ${size}::int AS start FROM generate_series(${size}::int, ${head + size}::int, ${size}::int) AS last
      WHERE NOT EXISTS (SELECT FROM seals WHERE number = last AND (body::json #>> '{block,last}')::bigint < ${time}::bigint OFFSET 0))
    SELECT least(${head}::int, (
      SELECT number - 1 FROM seals WHERE number > start AND (body::json ->> 'last')::bigint >= ${time}::bigint
      ORDER BY number LIMIT 1)) AS number FROM block`;
  return row?.number ?? 0;
}
