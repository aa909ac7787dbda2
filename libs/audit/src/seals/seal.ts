import { createHash } from 'node:crypto';
import { z } from 'zod';
import { toPage, type Page, type SealsQuery, type SealView } from '#contracts';
import { readJson } from '#kernel';
import type { Db } from '#platform';
import type { StoredPlaces } from './sources.js';

const link = z.object({ number: z.int(), hash: z.string() }).nullable();

const sealBody = z.object({
  number: z.int(),
  at: z.iso.datetime(),
  /** The public key that signs it. */
  key: z.string(),
  previous: link,
  rows: z.int(),
  /** The times of the least and the greatest id in its lists, in milliseconds. */
  first: z.int().optional(),
  last: z.int().optional(),
  /** The same, over all the seals that follow `after`, up to this one. */
  block: z.object({ after: link, first: z.int().optional(), last: z.int().optional() }),
  /** Digests, by table. */
  lists: z.record(z.string(), z.string()),
  /** Retention may drop the calls before this time. Every later seal repeats it. */
  keptFrom: z.iso.datetime().optional(),
});
export type Seal = z.output<typeof sealBody>;

export interface SealRow {
  readonly number: number;
  readonly body: string;
  readonly signature: Uint8Array;
}

export interface ListRow extends StoredPlaces {
  readonly number: number;
  /** One after another. */
  readonly hashes: Buffer;
}

export const hashBytes = 32;

/** Undefined for what is no seal, or stands under another number than its own. */
export function readSeal({ number, body }: SealRow): Seal | undefined {
  const read = readJson(body);
  const seal = read.ok ? sealBody.safeParse(read.value).data : undefined;
  return seal?.number === number ? seal : undefined;
}

export const hashOfSeal = ({ body, signature }: SealRow): string =>
  createHash('sha256').update(body).update(signature).digest('hex');

export const digestOfList = ({ ids, event_ids, hashes }: Omit<ListRow, 'number'>): string =>
  createHash('sha256')
    .update(JSON.stringify([ids, event_ids]))
    .update(hashes)
    .digest('base64url');

export const viewOfSeal = (row: SealRow): SealView => ({
  number: row.number,
  hash: hashOfSeal(row),
  body: row.body,
  signature: Buffer.from(row.signature).toString('base64'),
});

/** Newest first. */
export async function listSeals(db: Db, { cursor, limit }: SealsQuery): Promise<Page<SealView>> {
  const rows = await db.seal.findMany({
    where: { number: { lt: cursor } },
    orderBy: { number: 'desc' },
    take: limit + 1,
  });
  return toPage(rows.map(viewOfSeal), limit, ({ number }) => String(number));
}
