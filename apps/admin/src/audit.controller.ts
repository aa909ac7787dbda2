import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { adminAbility } from '#access';
import { getRecord, getRun, listChanges, listRecords, listRuns, type Reader } from '#audit';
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
import { packageVersion, Platform } from '#platform';
import { Follower, type Caller } from '#snapshot';
import { reads } from './editor.js';

function readerOf({ roles }: Caller): Reader {
  const can = adminAbility(roles);
  return {
    calls: can(['read', 'Invocation']) ? 'all' : 'waiting',
    payloads: can(['read', 'Payload']) ? 'all' : can(['decide', 'WaitingCall']) ? 'waiting' : 'none',
  };
}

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
    private readonly follower: Follower,
  ) {}

  @Get('invocations')
  @Route({
    access: ['read', 'WaitingCall'],
    summary:
      'Records of calls, newest first. An admin sees no payloads, and an approver only the calls that wait',
    returns: pageSchema(recordSchema),
  })
  listInvocations(
    @Authenticated() caller: Caller,
    @Query({ schema: recordsQuery }) query: RecordsQuery,
  ): Promise<Page<InvocationRecord>> {
    return listRecords(this.platform.prisma, query, readerOf(caller));
  }

  @Get('invocations/:id')
  @Route({ access: ['read', 'WaitingCall'], summary: 'The record of one call', returns: recordSchema })
  async getInvocation(@Authenticated() caller: Caller, @Param('id') id: string): Promise<InvocationRecord> {
    return orThrow(await getRecord(this.platform.prisma, id, readerOf(caller)));
  }

  @Get('runs')
  @Route({
    access: ['read', 'Invocation'],
    summary: "Agents' runs, newest first",
    returns: pageSchema(runSummarySchema),
  })
  listRuns(@Query({ schema: runsQuery }) query: RunsQuery): Promise<Page<RunSummary>> {
    return listRuns(this.platform.prisma, query);
  }

  @Get('runs/:id')
  @Route({
    access: ['read', 'Invocation'],
    summary: 'One run, turn by turn. An admin sees no messages',
    returns: runSchema,
  })
  async getRun(@Authenticated() caller: Caller, @Param('id') id: string): Promise<RunRecord> {
    return orThrow(await getRun(this.platform.prisma, id, readerOf(caller)));
  }

  @Get('changes')
  @Route({
    access: ['read', 'Change'],
    summary: 'Who changed what, newest first',
    returns: pageSchema(changeEventSchema),
  })
  listChanges(@Query({ schema: changesQuery }) query: ChangesQuery): Promise<Page<ChangeEvent>> {
    return listChanges(this.platform.prisma, query);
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
      revision: this.follower.current.revision,
      counters: this.platform.tally.counts(),
    };
  }
}
