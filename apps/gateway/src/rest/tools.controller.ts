import { Body, Controller, Get, Post, Query, Req } from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { offerTools, shownToModel } from '#calls';
import {
  offeredGroupSchema,
  offeredToolSchema,
  pageQuery,
  routedToolSchema,
  routeRequest,
  type OfferedGroup,
  type PageQuery,
  pageSchema,
  toolsQuery,
  type OfferedTool,
  type Page,
  type ToolsQuery,
} from '#contracts';
import { orThrow, Route } from '#edge';
import { limits } from '#kernel';
import { listGroups, Router } from '#routing';
import { SnapshotSync } from '#snapshot';
import { contextOf } from '../call-context.js';

@ApiTags('Tools')
@ApiHeader({
  name: 'X-End-User',
  required: false,
  description: 'As on the calls that follow, since a rollout chooses versions by it.',
})
@Controller('v1')
export class ToolsController {
  constructor(
    private readonly snapshots: SnapshotSync,
    private readonly router: Router,
  ) {}

  @Post('route')
  @Route({
    access: 'caller',
    summary: 'The few of your tools that best fit a request',
    returns: z.object({ items: z.array(routedToolSchema) }),
    bodyBytesMax: limits.callBodyBytesMax,
  })
  async route(
    @Req() request: FastifyRequest,
    @Body({ schema: routeRequest }) body: z.output<typeof routeRequest>,
  ): Promise<{ items: object[] }> {
    const items = await this.router.route(orThrow(contextOf(request, 'rest')), body);
    return { items: body.format === 'openai' ? this.asOpenAiTools(items) : items };
  }

  @Get('groups')
  @Route({
    access: 'caller',
    summary: 'The groups in which you may use a tool',
    returns: pageSchema(offeredGroupSchema),
  })
  groups(
    @Req() request: FastifyRequest,
    @Query({ schema: pageQuery }) query: PageQuery,
  ): Promise<Page<OfferedGroup>> {
    return listGroups(this.snapshots.current, orThrow(contextOf(request, 'rest')), query);
  }

  @Get('tools')
  @Route({
    access: 'caller',
    summary: 'The tools that this caller may use',
    returns: pageSchema(offeredToolSchema),
  })
  list(@Req() request: FastifyRequest, @Query({ schema: toolsQuery }) query: ToolsQuery): Page<object> {
    const page = offerTools(this.snapshots.current, orThrow(contextOf(request, 'rest')), query);
    return query.format === 'openai' ? { ...page, items: this.asOpenAiTools(page.items) } : page;
  }

  private asOpenAiTools(tools: readonly OfferedTool[]): object[] {
    return tools.map((tool) => ({ type: 'function', function: shownToModel(this.snapshots.current, tool) }));
  }
}
