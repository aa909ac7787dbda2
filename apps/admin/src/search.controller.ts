import { Readable } from 'node:stream';
import { Controller, Get, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { exportFormats, listReadings, Search, zoneWriter } from '#audit';
import {
  exportQuery,
  pageSchema,
  readingSchema,
  readingsQuery,
  tailQuery,
  tailSchema,
  trafficQuery,
  trafficSchema,
  type ExportQuery,
  type Page,
  type Reading,
  type ReadingsQuery,
  type Tail,
  type TailQuery,
  type Traffic,
  type TrafficQuery,
} from '#contracts';
import { Authenticated, orThrow, Route } from '#edge';
import { ok } from '#kernel';
import { Platform } from '#platform';
import type { Caller } from '#snapshot';
import { searcherOf } from './searcher.js';

const access = ['read', 'Invocation'] as const;

@ApiTags('Audit')
@Controller('api')
export class SearchController {
  constructor(
    private readonly platform: Platform,
    private readonly search: Search,
  ) {}

  @Get('statistics')
  @Route({ access, summary: 'Calls, success rate and latency over time', returns: trafficSchema })
  async statistics(@Query({ schema: trafficQuery }) query: TrafficQuery): Promise<Traffic> {
    return orThrow(await this.search.traffic(query));
  }

  @Get('audit/tail')
  @Route({
    access,
    summary: 'The calls that started, moved on or ended since the cursor',
    returns: tailSchema,
  })
  async tail(@Authenticated() caller: Caller, @Query({ schema: tailQuery }) query: TailQuery): Promise<Tail> {
    return orThrow(await this.search.tail(searcherOf(caller), query));
  }

  @Get('audit/export')
  @Route({ access, summary: 'Every matching record, as CSV or JSON Lines. An admin gets no payloads' })
  async export(
    @Authenticated() caller: Caller,
    @Query({ schema: exportQuery }) query: ExportQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const pages = orThrow(await this.search.export(searcherOf(caller), query));
    const file = Readable.from(pages, { objectMode: false }).on('error', (error) =>
      this.platform.events.note('export_failed', { err: error }),
    );
    const now = zoneWriter(query.timeZone ?? 'UTC')(new Date().toISOString());
    const name = `toolgate-${now.slice(0, 10)}.${query.format}`;
    await reply
      .type(exportFormats[query.format].contentType)
      .header('content-disposition', `attachment; filename="${name}"`)
      .send(file);
  }

  @Get('audit/readings')
  @Route({
    access: ['read', 'Payload'],
    summary: 'Who read payloads or exported records, newest first',
    returns: pageSchema(readingSchema),
  })
  async readings(@Query({ schema: readingsQuery }) query: ReadingsQuery): Promise<Page<Reading>> {
    return orThrow(await this.search.timed((db) => listReadings(db, query).then(ok)));
  }
}
