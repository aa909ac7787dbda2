import { Body, Controller, Param, Post, Req, Res } from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  invocationSchema,
  invokeRequest,
  toolCallsRequest,
  toolMessageSchema,
  type InvokeRequest,
  type ToolCallsRequest,
  type ToolMessage,
} from '#contracts';
import { orThrow, Route } from '#edge';
import { Pipeline, textForModel } from '#invocation';
import { errorCodes, limits } from '#kernel';
import { contextOf } from '../call-context.js';

const call = { access: 'pipeline', bodyBytesMax: limits.callBodyBytesMax } as const;

@ApiTags('Calls')
@ApiHeader({
  name: 'X-End-User',
  required: false,
  description: 'The person for whom a service calls. It grants nothing.',
})
@Controller('v1')
export class CallsController {
  constructor(private readonly pipeline: Pipeline) {}

  @Post('tools/:name/invoke')
  @Route({
    ...call,
    summary: 'Call a tool. A refusal or a failure is an invocation too',
    returns: invocationSchema,
  })
  async invoke(
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
    @Param('name') tool: string,
    @Body({ schema: invokeRequest }) body: InvokeRequest,
  ): Promise<void> {
    const invocation = await this.pipeline.invoke(orThrow(contextOf(request, 'rest')), { tool, ...body });
    void reply.status(invocation.error ? errorCodes[invocation.error.code].http : 200).send(invocation);
  }

  @Post('tool-calls')
  @Route({
    ...call,
    summary: "Run an assistant message's tool_calls, concurrently",
    returns: z.object({ messages: z.array(toolMessageSchema) }),
  })
  async toolCalls(
    @Req() request: FastifyRequest,
    @Body({ schema: toolCallsRequest }) body: ToolCallsRequest,
  ): Promise<{ messages: ToolMessage[] }> {
    const context = orThrow(contextOf(request, 'tool-calls'));
    const messages = body.tool_calls.map(async ({ id, function: asked }): Promise<ToolMessage> => {
      const invocation = await this.pipeline.invoke(context, {
        tool: asked?.name ?? '',
        arguments: asked?.arguments ?? '{}',
      });
      return { role: 'tool', tool_call_id: id ?? '', content: textForModel(invocation) };
    });
    return { messages: await Promise.all(messages) };
  }
}
