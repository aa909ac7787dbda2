import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import type { Edit } from '#audit';
import {
  diffQuery,
  diffSchema,
  noFields,
  rolloutActions,
  rolloutRequest,
  rolloutViewSchema,
  statisticsQuery,
  statisticsSchema,
  type Diff,
  type DiffQuery,
  type RolloutAction,
  type RolloutRequest,
  type RolloutView,
  type Statistics,
  type StatisticsQuery,
  seenQuery,
  steerQuery,
  type SeenQuery,
  type SteerQuery,
} from '#contracts';
import { Authenticated, Name, orThrow, Route } from '#edge';
import { fail, ok, type Result } from '#kernel';
import { Platform, type Db } from '#platform';
import { getTool } from '#registry';
import { diffVersions, latestRollout, startRollout, statisticsOf, steerRollout, asItStands } from '#releases';
import type { Caller } from '#snapshot';
import { changes, Editor, reads, seen } from './editor.js';
import { say } from './sentences.js';

async function rolloutOf(db: Db, name: string): Promise<Result<RolloutView>> {
  const row = await latestRollout(db, name);
  const stable = await db.toolVersion.findFirst({
    where: { toolName: name, state: 'stable' },
    select: { version: true },
  });
  return row ? ok(asItStands(row, stable?.version ?? null)) : fail('not_found', say('no_rollout', { name }));
}

@ApiTags('Releases')
@Controller('api/tools/:name')
export class ReleasesController {
  constructor(
    private readonly platform: Platform,
    private readonly editor: Editor,
  ) {}

  @Get('rollout')
  @Route({
    access: reads,
    summary: "A tool's latest rollout, with its verdict and the evidence",
    returns: rolloutViewSchema,
  })
  async read(@Name() name: string): Promise<RolloutView> {
    return orThrow(await rolloutOf(this.platform.prisma, name));
  }

  @Post('rollout')
  @Route({ access: changes, summary: 'Start a gray release', returns: rolloutViewSchema })
  start(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: rolloutRequest }) { version, ...plan }: RolloutRequest,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<RolloutView> {
    return this.change(caller, name, query, (edit) => startRollout(edit, name, version, plan));
  }

  @Post('rollout/:action')
  @Route({
    access: changes,
    summary: 'Pause, resume, advance, promote or abort a rollout',
    returns: rolloutViewSchema,
  })
  steer(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Param('action', { schema: z.enum(rolloutActions) }) action: RolloutAction,
    @Body({ schema: noFields }) _body: object,
    @Query({ schema: steerQuery }) query: SteerQuery,
  ): Promise<RolloutView> {
    return this.change(caller, name, query, async (edit) => {
      const { version = query.version } = (await latestRollout(edit.db, name)) ?? {};
      return version === undefined || version === (query.version ?? version)
        ? steerRollout(edit, name, action)
        : fail('conflict', say('another_rollout', { name, version }));
    });
  }

  @Get('diff')
  @Route({
    access: reads,
    summary: 'How two versions differ, and what of that breaks callers',
    returns: diffSchema,
  })
  async diff(@Name() name: string, @Query({ schema: diffQuery }) query: DiffQuery): Promise<Diff> {
    return orThrow(diffVersions(orThrow(await getTool(this.platform.prisma, name)), query));
  }

  @Get('stats')
  @Route({
    access: ['read', 'Invocation'],
    summary: 'Statistics for each version, and who calls it',
    returns: statisticsSchema,
  })
  async statistics(
    @Name() name: string,
    @Query({ schema: statisticsQuery }) query: StatisticsQuery,
  ): Promise<Statistics> {
    orThrow(await getTool(this.platform.prisma, name));
    return statisticsOf(this.platform.prisma, name, query);
  }

  private async change(
    caller: Caller,
    name: string,
    query: SeenQuery,
    work: (edit: Edit) => Promise<Result<void>>,
  ): Promise<RolloutView> {
    const committed = await this.editor.commit(
      caller,
      async (edit) => {
        const done = await work(edit);
        return done.ok ? rolloutOf(edit.db, name) : done;
      },
      seen('tool', name, query),
    );
    return committed.value;
  }
}
