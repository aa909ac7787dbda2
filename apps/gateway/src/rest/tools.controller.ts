import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  offeredToolSchema,
  pageSchema,
  toolsQuery,
  type OfferedTool,
  type Page,
  type ToolsQuery,
} from '#contracts';
import { Authenticated, Route } from '#edge';
import { offerTools } from '#invocation';
import { Follower, type Caller } from '#snapshot';

const asOpenAiTool = ({ name, description, parameters }: OfferedTool): object => ({
  type: 'function',
  function: { name, description, parameters },
});

@ApiTags('Tools')
@Controller('v1')
export class ToolsController {
  constructor(private readonly follower: Follower) {}

  @Get('tools')
  @Route({
    access: 'caller',
    summary: 'The tools that this caller may use',
    returns: pageSchema(offeredToolSchema),
  })
  list(@Authenticated() caller: Caller, @Query({ schema: toolsQuery }) query: ToolsQuery): Page<object> {
    const page = offerTools(this.follower.current, caller, query);
    return query.format === 'openai' ? { ...page, items: page.items.map(asOpenAiTool) } : page;
  }
}
