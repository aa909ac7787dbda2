import type {
  ExportQuery,
  Filters,
  InvocationRecord,
  Page,
  RecordsQuery,
  Tail,
  TailQuery,
  Traffic,
  TrafficQuery,
} from '#contracts';
import { fail, limits, messageOf, ok, paced, unlessAborted, type Result } from '#kernel';
import { prismaOn, type Db, type Platform, type PrismaClient } from '#platform';
import type { Actor } from '../commit-change.js';
import type { AuditMaintenance } from '../maintenance.js';
import { readRecords, seesPayloadsOf, type Reader } from '../read-records.js';
import type { ReadingEntry } from '../readings.js';
import type { Recorder } from '../recorder.js';
import { say } from '../sentences.js';
import { exportFormats } from './export-formats.js';
import { findCalls, type Sought } from './find-calls.js';
import { hasArgument } from './has-argument.js';
import { withTimes, zoneWriter } from './in-zone.js';
import { nextSeals } from './indexer.js';
import { sealBefore } from './seal-before.js';
import { trafficOf } from './statistics.js';

export type Searcher = Actor & Reader;

const tooSlow = fail('too_slow', say('query_too_slow', { seconds: limits.searchMsMax / 1000 }));

const behind = fail('too_slow', say('index_behind'));

/** Answers auditors' questions, on connections of its own and under a time limit, so that no call waits for one. */
export class Search {
  #db?: PrismaClient;

  constructor(
    private readonly platform: Platform,
    private readonly maintenance: AuditMaintenance,
    private readonly recorder: Recorder,
  ) {}

  private get db(): PrismaClient {
    return (this.#db ??= prismaOn(this.platform.pools.get('search')));
  }

  /** Newest first. */
  async records(
    searcher: Searcher,
    { limit, brief, ...sought }: RecordsQuery,
  ): Promise<Result<Page<InvocationRecord>>> {
    const ready = await this.prepare(searcher, sought);
    const page = ready.ok ? await this.page({ ...searcher, brief }, sought, limit) : ready;
    return page.ok ? this.shown(searcher, 'search', sought, page.value) : page;
  }

  /** The calls that started, moved on or ended since the cursor, as they stand now. Without one, the newest. */
  async tail(searcher: Searcher, { cursor, limit, brief, ...filters }: TailQuery): Promise<Result<Tail>> {
    const ready = await this.prepare(searcher, filters, cursor === undefined);
    // A process that has just started does not know the newest seal yet.
    const known = ready.ok && this.maintenance.lastSeal === 0 ? await this.caughtUp() : ready;
    if (!known.ok) return known;
    const head = this.maintenance.lastSeal;
    if (cursor === undefined) {
      const page = await this.page({ ...searcher, brief }, filters, limit);
      return page.ok
        ? this.shown(searcher, 'tail', filters, {
            items: page.value.items,
            nextCursor: String(head),
            more: false,
          })
        : page;
    }
    const [first, last, before] = cursor.split('_');
    const after =
      cursor === '0' && filters.from ? await sealBefore(this.db, filters.from, head) : Number(first);
    // Waiting for that seal would skip every call until then.
    if (after > head && (await this.db.seal.count({ where: { number: { gte: after } }, take: 1 })) === 0)
      return fail('conflict', say('tail_cursor_ahead'));
    const [{ number = null } = {}] = last
      ? [{ number: Number(last) }]
      : await this.db.$queryRawUnsafe<{ number?: number }[]>(
          `SELECT max(number) AS number FROM (${nextSeals('$1', '$2')}) AS next`,
          after,
          head,
        );
    const upTo = number ?? after;
    const page = await this.page(
      { ...searcher, brief },
      { ...filters, sealed: [after, upTo], cursor: before },
      limit,
    );
    if (!page.ok) return page;
    const { items, nextCursor: rest } = page.value;
    const nextCursor = rest ? `${after}_${upTo}_${rest}` : String(upTo);
    const answer = { items, nextCursor, more: rest !== null || (upTo > after && upTo < head) };
    // Its filters were recorded when it began. An idle tail would fill the table.
    return items.length === 0 ? ok(answer) : this.shown(searcher, 'tail', filters, answer);
  }

  /** The file's text, a page at a time. It throws where a later page fails, so that a cut file is never taken for whole. */
  async export(asker: Searcher, query: ExportQuery): Promise<Result<AsyncIterable<string>>> {
    const searcher = { ...asker, bytesMax: limits.exportPageBytesMax };
    const ready = await this.prepare(searcher, query);
    const first = ready.ok ? await this.page(searcher, query, limits.exportPageItems) : ready;
    if (!first.ok) return first;
    const recorded = await this.recorder.recordReading({ reader: searcher, kind: 'export', filters: query });
    return recorded.ok ? ok(this.exported(searcher, query, first.value)) : recorded;
  }

  async traffic(query: TrafficQuery): Promise<Result<Traffic>> {
    const ready = await this.caughtUp();
    return ready.ok ? this.timed((db) => trafficOf(db, query)) : ready;
  }

  /** Runs any other query of the audit under the same limits. */
  async timed<T>(query: (db: Db) => Promise<Result<T>>): Promise<Result<T>> {
    try {
      return await query(this.db);
    } catch (error) {
      // Postgres stopped the statement, or others held every connection for that long.
      if (/57014|statement timeout|timeout exceeded when trying to connect/.test(messageOf(error)))
        return tooSlow;
      throw error;
    }
  }

  private async prepare({ payloads }: Searcher, { args }: Filters, usesIndex = true): Promise<Result<void>> {
    if (args.length === 0) return ok(undefined);
    // Whether anything matches would already tell what the arguments were.
    if (payloads !== 'all') return fail('forbidden', say('argument_search_forbidden'));
    return usesIndex ? this.caughtUp() : ok(undefined);
  }

  private async caughtUp(): Promise<Result<void>> {
    const signal = AbortSignal.timeout(limits.searchMsMax);
    return (await unlessAborted(this.maintenance.catchUp(signal).then(ok), signal)) ?? behind;
  }

  private page(searcher: Searcher, sought: Sought, limit: number): Promise<Result<Page<InvocationRecord>>> {
    const waiting = 'awaiting_approval';
    if (searcher.calls === 'waiting' && (sought.status ?? waiting) !== waiting)
      return Promise.resolve(ok({ items: [], nextCursor: null }));
    const scoped: Sought = searcher.calls === 'waiting' ? { ...sought, status: waiting } : sought;
    const deadline = performance.now() + limits.searchMsMax;
    return this.timed(async (db) => {
      for (let { cursor } = scoped; performance.now() < deadline;) {
        // With arguments, some of the calls found may turn out not to match.
        const size = scoped.args.length > 0 ? Math.max(limit, limits.pageItemsDefault) : limit;
        const ids = await findCalls(db, this.platform.keyring, { ...scoped, cursor }, size + 1);
        const { records, read } = await readRecords(db, ids.slice(0, size), searcher);
        const items: InvocationRecord[] = [];
        for await (const record of paced(records))
          if (scoped.args.every((filter) => hasArgument(record.arguments, filter))) items.push(record);
        cursor = items.length > limit ? items[limit - 1]?.id : ids.length > read ? ids[read - 1] : undefined;
        if (items.length > 0 || !cursor)
          return ok({ items: items.slice(0, limit), nextCursor: cursor ?? null });
      }
      return tooSlow;
    });
  }

  private async shown<T extends { items: InvocationRecord[] }>(
    searcher: Searcher,
    kind: ReadingEntry['kind'],
    filters: Filters,
    answer: T,
  ): Promise<Result<T>> {
    const shown = answer.items.filter((record) => seesPayloadsOf(searcher, record)).map(({ id }) => id);
    // A search that finds nothing still tells something of the arguments.
    if (shown.length === 0 && filters.args.length === 0) return ok(answer);
    const recorded = await this.recorder.recordReading({ reader: searcher, kind, filters, shown });
    return recorded.ok ? ok(answer) : recorded;
  }

  private async *exported(
    searcher: Searcher,
    query: ExportQuery,
    page: Page<InvocationRecord>,
  ): AsyncGenerator<string> {
    const format = exportFormats[query.format];
    const inZone = query.timeZone && zoneWriter(query.timeZone);
    for (let text = format.start; ; text = '') {
      for await (const record of paced(page.items))
        text += format.write(inZone ? withTimes(record, inZone) : record);
      yield text;
      if (page.nextCursor === null) return;
      const next = await this.page(searcher, { ...query, cursor: page.nextCursor }, limits.exportPageItems);
      if (!next.ok) throw new Error(next.error.message);
      page = next.value;
    }
  }
}
