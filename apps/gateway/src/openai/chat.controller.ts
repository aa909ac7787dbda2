import { Body, Controller, Get, Param, Post, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Agents, findAgent } from '#agent';
import { chatReplySchema, chatRequest, type AgentEntry, type ChatRequest } from '#contracts';
import { Authenticated, disconnection, orThrow, Route } from '#edge';
import { errorCodes, fail, limits, newId } from '#kernel';
import { Platform } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';
import { contextOf, idempotencyKeyOf } from '../call-context.js';
import { Completion } from './completion.js';

const route = { access: 'caller', errors: 'openai' } as const;

const modelSchema = z.object({
  id: z.string(),
  object: z.literal('model'),
  created: z.int(),
  owned_by: z.string(),
});
type Model = z.output<typeof modelSchema>;

const asModel = ({ name }: AgentEntry): Model => ({
  id: name,
  object: 'model',
  created: 0,
  owned_by: 'toolgate',
});

@ApiTags('Agents')
@Controller('v1')
export class ChatController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly agents: Agents,
  ) {}

  @Post('chat/completions')
  @Route({
    ...route,
    summary: "OpenAI's Chat Completions, where model names an agent and the gateway runs the tools",
    returns: chatReplySchema,
    bodyBytesMax: limits.chatBodyBytesMax,
  })
  async complete(
    @Req() http: FastifyRequest,
    @Res() reply: FastifyReply,
    @Body({ schema: chatRequest }) request: ChatRequest,
  ): Promise<void> {
    // Its bytes would stay in memory for the whole run.
    http.body = undefined;
    const asked = orThrow(contextOf(http, 'chat'));
    const idempotencyKey = orThrow(idempotencyKeyOf(http));
    const endUser = (!asked.caller.sso && request.user) || asked.endUser;
    const context = { ...asked, endUser, runId: newId() };
    const progress = new Completion(reply, request, context.runId);
    const retries = Number(/^\d{1,3}$/.exec(String(http.headers['x-stainless-retry-count']))?.[0] ?? 0);
    const answer = await this.agents
      .chat({ context, request, progress, idempotencyKey, retries, signal: disconnection(reply) })
      .catch((error: unknown) => {
        // The stream may have begun, so the error cannot be left to the filter.
        this.platform.log.error({ err: error }, 'internal_error');
        return fail('internal_error', errorCodes.internal_error.meaning);
      });
    if (answer.ok) progress.succeed(answer.value);
    else progress.fail(answer.error);
  }

  @Get('models')
  @Route({
    ...route,
    summary: 'The agents that you may talk to',
    returns: z.object({ object: z.literal('list'), data: z.array(modelSchema) }),
  })
  list(@Authenticated() caller: Caller): { object: 'list'; data: Model[] } {
    return { object: 'list', data: this.snapshots.current.agentsOf(caller).map(asModel) };
  }

  @Get('models/:name')
  @Route({ ...route, summary: 'One of those agents', returns: modelSchema })
  read(@Authenticated() caller: Caller, @Param('name') name: string): Model {
    return asModel(orThrow(findAgent(this.snapshots.current, caller, name)));
  }
}
