import type pg from 'pg';
import type { SealView } from '#contracts';
import { limits, timeOfId, writeJson } from '#kernel';
import { inTransaction, WrongKey, type Platform } from '#platform';
import { takeLock, type LockMode } from '../locks.js';
import { listOf, type List, type Queued, type Refused } from './list-rows.js';
import { digestOfList, viewOfSeal, type Seal } from './seal.js';
import { sourceNames } from './sources.js';
import { SigningKey, Trust, type Head, type RetiredKey } from './trust.js';

interface Round {
  readonly made?: { readonly view: SealView; readonly seal: Seal };
  readonly refused: readonly Refused[];
  readonly full: boolean;
}

/** Seals the rows that wait. Any number of replicas may run one: one at a time holds the lock. */
export class Sealer {
  readonly key: SigningKey;
  /** The newest seal that this process has seen. Chaining on it leaves a gap where someone removed the tail. */
  head?: Head;
  private readonly pool: pg.Pool;
  private hadLockAt = performance.now();

  constructor(private readonly platform: Platform) {
    this.key = new SigningKey(platform.keyring);
    this.pool = platform.pools.get('sealing');
  }

  /** True where more rows may wait. `keptFrom` moves the start of what retention keeps. */
  async sealOnce(mode: LockMode, keptFrom?: Date): Promise<boolean> {
    const round = await inTransaction(this.pool, async (client) =>
      (await takeLock(client, 'seals', mode)) ? this.seal(client, keptFrom) : undefined,
    );
    const { log, events } = this.platform;
    if (round) this.hadLockAt = performance.now();
    else if (performance.now() - this.hadLockAt > limits.sealOverdueMs)
      events.note('seal_failed', { cause: 'another connection keeps the lock' });
    if (!round) return false;
    const { made, refused, full } = round;
    if (made) {
      this.head = {
        number: made.view.number,
        hash: made.view.hash,
        keptFrom: made.seal.keptFrom,
        block: made.seal.block,
      };
      log.info({ seal: made.view }, 'sealed');
    }
    for (const row of refused) log.error(row, 'row_not_sealed');
    if (refused.length > 0) events.note('rows_not_sealed');
    return full;
  }

  /** Seals all that waits, as this key's last work. Returns every key that the next one must vouch for. */
  async retire(): Promise<RetiredKey[]> {
    while (await this.sealOnce('wait'));
    const { retired } = await inTransaction(this.pool, (client) => Trust.load(client, this.key));
    return [...retired, ...(this.head ? [{ ...this.head, publicKey: this.key.publicKey }] : [])];
  }

  private async seal(client: pg.ClientBase, keptFrom?: Date): Promise<Round> {
    const { rows: states } = await client.query<{ key_check: string; newest: number | null }>(
      'SELECT key_check, (SELECT max(number) FROM seals) AS newest FROM installation',
    );
    // Under a key that was rotated away, every new row's MAC would seem to fail.
    if (states[0]?.key_check !== this.platform.keyring.check) throw new WrongKey();
    if ((states[0].newest ?? 0) > (this.head?.number ?? 0)) {
      const stored = await (await Trust.load(client, this.key)).head(client);
      if (stored && stored.number > (this.head?.number ?? 0)) this.head = stored;
    }

    // As JSON, which is read several times as fast as an array.
    const { rows: taken } = await client.query<Queued>(
      `DELETE FROM seal_queue WHERE id = ANY(ARRAY(
         SELECT id FROM (SELECT id, sum(rows) OVER (ORDER BY id) - rows AS before
                         FROM (SELECT id, coalesce(cardinality(ids), 0) AS rows FROM seal_queue ORDER BY id LIMIT $1) AS oldest) AS counted
         WHERE before < $1))
       RETURNING source, to_json(ids) AS ids, to_json(event_ids) AS event_ids, listing`,
      [limits.sealRowsMax],
    );
    const refused: Refused[] = [];
    const lists: List[] = [];
    for (const source of sourceNames) {
      const entries = taken.filter((entry) => entry.source === source);
      const list = await listOf(client, this.platform.keyring, source, entries, refused);
      if (list.hashes.length > 0) lists.push(list);
    }
    if (refused.length > 0) await this.announce(client, 'audit.rows_not_sealed', { rows: refused });
    return {
      made: lists.length > 0 || keptFrom ? await this.write(client, lists, keptFrom) : undefined,
      refused,
      full: taken.reduce((rows, { ids }) => rows + (ids?.length ?? 0), 0) >= limits.sealRowsMax,
    };
  }

  private async write(
    client: pg.ClientBase,
    lists: readonly List[],
    keptFrom?: Date,
  ): Promise<Round['made']> {
    const { head } = this;
    const ascending = (a: number, b: number): number => a - b;
    // Ids sort by time.
    const ids = lists.flatMap((list) => list.ids ?? []).sort();
    const [first, last] = [ids[0], ids.at(-1)].map((id) => (id === undefined ? id : timeOfId(id).getTime()));
    const previous = head ? { number: head.number, hash: head.hash } : null;
    const block = head && head.number % limits.sealsInBlock !== 0 ? head.block : { after: previous };
    const ends = [block.first, block.last, first, last].filter((time) => time !== undefined).sort(ascending);
    const seal: Seal = {
      number: await freeNumberAfter(client, head?.number ?? 0),
      at: new Date().toISOString(),
      key: this.key.publicKey,
      previous,
      rows: ids.length,
      first,
      last,
      block: { after: block.after, first: ends[0], last: ends.at(-1) },
      lists: Object.fromEntries(lists.map((list) => [list.source, digestOfList(list)])),
      keptFrom: [head?.keptFrom, keptFrom?.toISOString()]
        .filter((time) => time !== undefined)
        .sort()
        .at(-1),
    };
    const body = writeJson(seal);
    const row = { number: seal.number, body, signature: this.key.sign(body) };
    await client.query('INSERT INTO seals VALUES ($1, $2, $3)', Object.values(row));
    for (const list of lists) {
      await client.query('INSERT INTO seal_lists VALUES ($1, $2, $3, $4, $5)', [
        seal.number,
        list.source,
        `{${list.ids?.join()}}`,
        list.event_ids,
        list.hashes,
      ]);
    }
    const view = viewOfSeal(row);
    await this.announce(client, 'audit.sealed', view);
    return { view, seal };
  }

  private async announce(client: pg.ClientBase, type: string, data: object): Promise<void> {
    const announcement = this.platform.announcement(type, data);
    if (announcement) await client.query(announcement);
  }
}

/** The next one, unless something forged holds it, which must not stop the sealing. */
async function freeNumberAfter(client: pg.ClientBase, last: number): Promise<number> {
  const taken = 'SELECT FROM seals WHERE number = $1 UNION ALL SELECT FROM seal_lists WHERE number = $1';
  let number = last + 1;
  while ((await client.query(taken, [number])).rowCount) number++;
  return number;
}
