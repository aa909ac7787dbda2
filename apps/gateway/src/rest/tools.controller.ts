import { Controller, Get, Query, Req } from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import {
  offeredToolSchema,
  pageSchema,
  toolsQuery,
  type OfferedTool,
  type Page,
  type ToolsQuery,
} from '#contracts';
import { orThrow, Route } from '#edge';
import { offerTools } from '#invocation';
import { Follower } from '#snapshot';
import { contextOf } from '../call-context.js';

const asOpenAiTool = ({ name, description, parameters }: OfferedTool): object => ({
  type: 'function',
  function: { name, description, parameters },
});

@ApiTags('Tools')
@ApiHeader({
  name: 'X-End-User',
  required: false,
  description: 'As on the calls that follow, since a rollout chooses versions by it.',
})
@Controller('v1')
export class ToolsController {
  constructor(private readonly follower: Follower) {}

  @Get('tools')
  @Route({
    access: 'caller',
    summary: 'The tools that this caller may use',
    returns: pageSchema(offeredToolSchema),
  })
  list(@Req() request: FastifyRequest, @Query({ schema: toolsQuery }) query: ToolsQuery): Page<object> {
    const page = offerTools(this.follower.current, orThrow(contextOf(request, 'rest')), query);
    return query.format === 'openai' ? { ...page, items: page.items.map(asOpenAiTool) } : page;
  }
}
