import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import {
  getChange,
  getRecord,
  getRun,
  listChanges,
  listRuns,
  Recorder,
  Search,
  seesPayloadsOf,
} from '#audit';
import { wordCause } from '#connectors';
import {
  changeEventSchema,
  changesQuery,
  pageSchema,
  recordSchema,
  recordsQuery,
  runSchema,
  runsQuery,
  runSummarySchema,
  type RunRecord,
  type RunsQuery,
  type RunSummary,
  type ChangeEvent,
  type ChangesQuery,
  type InvocationRecord,
  type Page,
  type RecordsQuery,
} from '#contracts';
import { Authenticated, orThrow, Route } from '#edge';
import { ok } from '#kernel';
import { packageVersion, Platform } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';
import { reads } from './editor.js';
import { searcherOf } from './searcher.js';

const statusSchema = z.object({
  version: z.string(),
  revision: z.int(),
  counters: z.record(z.string(), z.int()),
});

@ApiTags('Audit')
@Controller('api')
export class AuditController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly search: Search,
    private readonly recorder: Recorder,
  ) {}

  @Get('invocations')
  @Route({
    access: ['read', 'WaitingCall'],
    summary:
      'Records of calls, newest first. arg.PATH=VALUE filters by an argument. An admin sees no payloads, and an approver only the calls that wait',
    returns: pageSchema(recordSchema),
  })
  async listInvocations(
    @Authenticated() caller: Caller,
    @Query({ schema: recordsQuery }) query: RecordsQuery,
  ): Promise<Page<InvocationRecord>> {
    return orThrow(await this.search.records(searcherOf(caller), query));
  }

  @Get('invocations/:id')
  @Route({ access: ['read', 'WaitingCall'], summary: 'The record of one call', returns: recordSchema })
  async getInvocation(@Authenticated() caller: Caller, @Param('id') id: string): Promise<InvocationRecord> {
    const reader = searcherOf(caller);
    const record = orThrow(await getRecord(this.platform.prisma, id, reader));
    if (seesPayloadsOf(reader, record))
      orThrow(await this.recorder.recordReading({ reader, kind: 'record', shown: [record.id] }));
    return record;
  }

  @Get('runs')
  @Route({
    access: ['read', 'Invocation'],
    summary: "Agents' runs, newest first",
    returns: pageSchema(runSummarySchema),
  })
  async listRuns(@Query({ schema: runsQuery }) query: RunsQuery): Promise<Page<RunSummary>> {
    return orThrow(await this.search.timed((db) => listRuns(db, query).then(ok)));
  }

  @Get('runs/:id')
  @Route({
    access: ['read', 'Invocation'],
    summary: 'One run, turn by turn. An admin sees no messages',
    returns: runSchema,
  })
  async getRun(@Authenticated() caller: Caller, @Param('id') id: string): Promise<RunRecord> {
    const reader = searcherOf(caller);
    const run = orThrow(await getRun(this.platform.prisma, id, reader));
    if (run.messages) orThrow(await this.recorder.recordReading({ reader, kind: 'run', shown: [run.id] }));
    for (const fault of run.turns.flatMap(({ faults }) => faults))
      fault.wording = wordCause(fault.cause).wording;
    return run;
  }

  @Get('changes')
  @Route({
    access: ['read', 'Change'],
    summary: 'Who changed what, newest first',
    returns: pageSchema(changeEventSchema),
  })
  async listChanges(@Query({ schema: changesQuery }) query: ChangesQuery): Promise<Page<ChangeEvent>> {
    return orThrow(await this.search.timed((db) => listChanges(db, query).then(ok)));
  }

  @Get('changes/:id')
  @Route({ access: ['read', 'Change'], summary: 'One change', returns: changeEventSchema })
  async getChange(@Param('id') id: string): Promise<ChangeEvent> {
    return orThrow(await getChange(this.platform.prisma, id));
  }

  @Get('status')
  @Route({
    access: reads,
    summary: "This process's revision, and its counts of what is not recorded",
    returns: statusSchema,
  })
  status(): z.output<typeof statusSchema> {
    return {
      version: packageVersion,
      revision: this.snapshots.current.revision,
      counters: this.platform.events.counts(),
    };
  }
}
