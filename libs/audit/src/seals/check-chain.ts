import type { Anchor } from '#contracts';
import { firstIdAt, limits, paced, timeOfId } from '#kernel';
import type { Inspection } from './inspection.js';
import {
  digestOfList,
  hashBytes,
  hashOfSeal,
  readSeal,
  type ListRow,
  type Seal,
  type SealRow,
} from './seal.js';
import { keyOf, placesIn, readRows, sourceNames, type Source } from './sources.js';
import { sealsNewestFirst, type Trust } from './trust.js';

/** Checks the rows that the seals list. */
export async function checkChain(inspection: Inspection, trust: Trust): Promise<void> {
  let [batch, rows]: [Seal[], number] = [[], 0];
  for await (const seal of soundSeals(inspection, trust)) {
    batch.push(seal);
    rows += seal.rows + 1;
    if (rows < limits.sealRowsMax) continue;
    await checkLists(inspection, batch);
    [batch, rows] = [[], 0];
  }
  await checkLists(inspection, batch);
}

/** Walks from the newest seal back, checking each link, and gives those that may list a row in scope. */
async function* soundSeals(inspection: Inspection, trust: Trust): AsyncGenerator<Seal> {
  const [low = 0, high = 0] = inspection.scope.map((id) => timeOfId(id).getTime());
  const overlaps = ({ first = low, last = high }: Pick<Seal, 'first' | 'last'>): boolean =>
    first <= high && last >= low;
  const oldestThatMatters = low - limits.clockSkewMsMax;
  let expected: Anchor | null = null;
  let rows = sealsNewestFirst(inspection.db);
  for (let next = await rows.next(); !next.done; next = await rows.next()) {
    inspection.signal.throwIfAborted();
    const row = next.value;
    const seal = readSeal(row);
    const linked: boolean = expected?.hash === hashOfSeal(row);
    if (expected && !linked && expected.number >= row.number) {
      inspection.reportSeal(
        expected.number === row.number ? 'seal_changed' : 'seal_removed',
        expected.number,
      );
      expected = null;
    }
    // A sound seal vouches for the one that it names, so a signature needs checking only after a break.
    if (!seal || !(linked || trust.accepts(seal, row))) {
      inspection.reportSeal('seal_changed', row.number);
      continue;
    }
    if (overlaps(seal)) yield seal;
    const skips = !overlaps(seal.block);
    expected = skips ? seal.block.after : seal.previous;
    if (Date.parse(seal.at) < oldestThatMatters || (skips && !expected)) return;
    if (skips && expected) rows = sealsNewestFirst(inspection.db, expected.number + 1);
  }
  if (expected) inspection.reportSeal('seal_removed', expected.number);
}

export async function checkAnchors(inspection: Inspection, anchors: readonly Anchor[]): Promise<void> {
  const { rows } = await inspection.db.query<SealRow>('SELECT * FROM seals WHERE number = ANY($1)', [
    anchors.map(({ number }) => number),
  ]);
  for (const { number, hash } of anchors) {
    const row = rows.find((stored) => stored.number === number);
    if (!row || hashOfSeal(row) !== hash)
      inspection.reportSeal(row ? 'seal_changed' : 'seal_removed', number);
  }
}

async function checkLists(inspection: Inspection, seals: readonly Seal[]): Promise<void> {
  inspection.signal.throwIfAborted();
  const { rows } = await inspection.db.query<ListRow>('SELECT * FROM seal_lists WHERE number = ANY($1)', [
    seals.map(({ number }) => number),
  ]);
  const stored = new Map<number, ListRow[]>(seals.map(({ number }) => [number, []]));
  for (const list of rows) stored.get(list.number)?.push(list);

  const sound: ListRow[] = [];
  for await (const seal of paced(seals)) {
    const lists = stored.get(seal.number) ?? [];
    const present = (source: string): boolean =>
      lists.some((list) => list.source === source) ||
      inspection.mayBeDropped(source as Source, firstIdAt(seal.last ?? 0));
    if (
      lists.every((list) => digestOfList(list) === seal.lists[list.source]) &&
      Object.keys(seal.lists).every(present)
    ) {
      sound.push(...lists);
      inspection.markChecked(seal.number);
    } else inspection.reportSeal('seal_changed', seal.number);
  }
  for (const source of sourceNames)
    await checkRows(
      inspection,
      source,
      sound.filter((list) => list.source === source),
    );
}

async function checkRows(inspection: Inspection, source: Source, lists: readonly ListRow[]): Promise<void> {
  const entries = lists
    .flatMap((list) =>
      placesIn(list).map((place, index) => ({
        ...place,
        seal: list.number,
        hash: list.hashes.toString('hex', index * hashBytes, (index + 1) * hashBytes),
      })),
    )
    .filter(({ id }) => inspection.covers(id));
  const rows = await readRows(inspection.db, source, entries);
  for await (const entry of paced(entries)) {
    const row = rows.get(keyOf(entry));
    if (!row && inspection.mayBeDropped(source, entry.id)) continue;
    if (source === 'invocations') inspection.sealedCalls++;
    if (row?.hash !== entry.hash)
      inspection.reportRow(row ? 'changed' : 'removed', source, entry.id, entry.seal);
  }
}
