import { Body, Controller, Delete, Get, Post, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Agents, suggestPhrases } from '#agent';
import { getEntry, listEntries, sections } from '#configuration';
import {
  agentEntrySchema,
  changeReportSchema,
  manifestSchema,
  pageQuery,
  pageSchema,
  suggestRequest,
  type AgentEntry,
  type ChangeReport,
  type Manifest,
  type Page,
  type PageQuery,
  type SuggestRequest,
  seenQuery,
  type SeenQuery,
} from '#contracts';
import { Authenticated, disconnection, Name, orThrow, Route } from '#edge';
import { Platform } from '#platform';
import { exportTool } from '#registry';
import type { Caller } from '#snapshot';
import { changes, Editor, reads } from './editor.js';

@ApiTags('Agents')
@Controller('api')
export class AgentsController {
  constructor(
    private readonly platform: Platform,
    private readonly editor: Editor,
    private readonly agents: Agents,
  ) {}

  @Get('agents')
  @Route({ access: reads, summary: 'Agents, by name', returns: pageSchema(agentEntrySchema) })
  list(@Query({ schema: pageQuery }) query: PageQuery): Promise<Page<AgentEntry>> {
    return listEntries(this.platform.prisma, sections.agents, query);
  }

  @Get('agents/:name')
  @Route({ access: reads, summary: 'An agent', returns: agentEntrySchema })
  async read(@Name() name: string): Promise<AgentEntry> {
    return orThrow(await getEntry(this.platform.prisma, sections.agents, name));
  }

  @Delete('agents/:name')
  @Route({ access: changes, summary: 'Retire an agent', returns: changeReportSchema })
  retire(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'agents', name, query);
  }

  @Post('tools/:name/suggest')
  @Route({
    access: changes,
    summary: "Have an agent's model propose keywords and examples. It changes nothing",
    returns: manifestSchema,
  })
  async suggest(
    @Authenticated() caller: Caller,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Name() name: string,
    @Body({ schema: suggestRequest }) body: SuggestRequest,
  ): Promise<Manifest> {
    const { prisma } = this.platform;
    const tool = orThrow(await exportTool(prisma, name));
    const agent = orThrow(await getEntry(prisma, sections.agents, body.agent));
    return orThrow(await suggestPhrases(this.agents, caller, agent, tool, disconnection(reply)));
  }
}
