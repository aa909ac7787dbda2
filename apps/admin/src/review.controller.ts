import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { findSteps, getRecord, noSuchCall, readRecords, Recorder } from '#audit';
import {
  callStatusSchema,
  describedSchema,
  pageSchema,
  recordExplanationSchema,
  statusesQuery,
  stepsSchema,
  type Steps,
  type CallStatus,
  type Described,
  type InvocationRecord,
  type Page,
  type RecordExplanation,
  type StatusesQuery,
} from '#contracts';
import { Authenticated, orThrow, Route } from '#edge';
import { fail, isId } from '#kernel';
import { Platform } from '#platform';
import { explainRecord } from '#preview';
import { describeTool, statusOf, wasHeld } from '#queue';
import { loadDefinitions } from '#registry';
import { SnapshotSync, type Caller } from '#snapshot';
import { searcherOf } from './searcher.js';
import { say } from './sentences.js';

const noPayloads = { calls: 'all', payloads: 'none' } as const;
const access = ['read', 'WaitingCall'] as const;

/** What helps a person to judge a call, besides its record. */
@ApiTags('Audit')
@Controller('api')
export class ReviewController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly recorder: Recorder,
  ) {}

  @Get('statuses')
  @Route({
    access,
    summary:
      'Where these calls stand, without payloads. An approver gets those that ever waited for approval',
    returns: pageSchema(callStatusSchema),
  })
  async statuses(
    @Authenticated() caller: Caller,
    @Query({ schema: statusesQuery }) { ids }: StatusesQuery,
  ): Promise<Page<CallStatus>> {
    return {
      items: (await this.visible(caller, ids)).map((record) => statusOf(this.snapshots.current, record)),
      nextCursor: null,
    };
  }

  @Get('invocations/:id/tool')
  @Route({
    access,
    summary: "The descriptions of a call's tool and arguments, in its version",
    returns: describedSchema,
  })
  async tool(@Authenticated() caller: Caller, @Param('id') id: string): Promise<Described> {
    const { prisma } = this.platform;
    const [call] = await this.visible(caller, isId(id) ? [id] : []);
    const [found] = call?.version
      ? await loadDefinitions(prisma, [{ tool: call.tool, version: call.version }])
      : [];
    return found ? describeTool(found.definition) : orThrow(fail('not_found', say('no_tool_for_call')));
  }

  @Get('invocations/:id/steps')
  @Route({
    access,
    summary:
      "Where a workflow's steps stand, without payloads. An approver gets them once one has waited for approval",
    returns: stepsSchema,
  })
  async steps(@Authenticated() caller: Caller, @Param('id') id: string): Promise<Steps> {
    const { prisma, pools } = this.platform;
    const { tool: workflow } = orThrow(await getRecord(prisma, id, noPayloads));
    const ids = (await findSteps(pools.get('main'), id)).map((step) => step.id);
    const { records } = await readRecords(prisma, ids, noPayloads);
    if (searcherOf(caller).calls !== 'all' && !records.some(wasHeld)) orThrow(noSuchCall);
    return { workflow, items: records.reverse().map((record) => statusOf(this.snapshots.current, record)) };
  }

  @Get('invocations/:id/explanation')
  @Route({
    access: ['read', 'Invocation'],
    summary: 'The rules that a call met at the time, and how it would be decided now',
    returns: recordExplanationSchema,
  })
  async explanation(@Authenticated() caller: Caller, @Param('id') id: string): Promise<RecordExplanation> {
    const [{ prisma }, reader] = [this.platform, searcherOf(caller)];
    const record = orThrow(await getRecord(prisma, id, noPayloads));
    const seesPayloads = reader.payloads === 'all';
    if (seesPayloads)
      orThrow(await this.recorder.recordReading({ reader, kind: 'record', shown: [record.id] }));
    return explainRecord(prisma, this.snapshots.current, record, seesPayloads);
  }

  private async visible(caller: Caller, ids: readonly string[]): Promise<InvocationRecord[]> {
    const { records } = await readRecords(this.platform.prisma, ids, noPayloads);
    const seesAll = searcherOf(caller).calls === 'all';
    return records.filter((record) => seesAll || wasHeld(record));
  }
}
