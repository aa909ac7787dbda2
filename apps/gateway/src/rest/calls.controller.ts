import { Body, Controller, Post, Req, Res } from '@nestjs/common';
import { ApiBody, ApiHeader, ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Pipeline, textForBug, textForModel } from '#calls';
import {
  invocationSchema,
  invokeRequest,
  isOpen,
  toolCallsRequest,
  toolMessageSchema,
  type Invocation,
  type ToolCallsRequest,
  type ToolMessage,
} from '#contracts';
import { bodyAs, jsonSchemaOf, orThrow, Route, sayWhenToRetry } from '#edge';
import { errorCodes, invitesRetry, limits, paced } from '#kernel';
import { Platform } from '#platform';
import { contextOf, idempotencyKeyOf } from '../call-context.js';

const call = { access: 'pipeline', bodyBytesMax: limits.callBodyBytesMax } as const;

function httpStatusOf({ status, error, steps }: Invocation): number {
  if (!error) return isOpen(status) ? 202 : 200;
  // Failed Dependency, since repeating a workflow that got some way would repeat its writes.
  return invitesRetry(error.code) && steps?.some(({ tookEffect }) => tookEffect)
    ? 424
    : errorCodes[error.code].http;
}

@ApiTags('Calls')
@ApiHeader({
  name: 'X-End-User',
  required: false,
  description: 'The person for whom a service calls. It grants nothing.',
})
@ApiHeader({
  name: 'Idempotency-Key',
  required: false,
  description: 'A repeat gets the first invocation, for 24 hours.',
})
@ApiHeader({
  name: 'Prefer',
  required: false,
  description: 'wait=N waits up to N seconds for a queued call.',
})
@Controller('v1')
export class CallsController {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly platform: Platform,
  ) {}

  @Post('tools/:name/invoke')
  @Route({
    ...call,
    summary: 'Call a tool. A refusal or a failure is an invocation too',
    returns: invocationSchema,
  })
  @ApiParam({ name: 'name', type: String })
  @ApiBody({ schema: jsonSchemaOf(invokeRequest) })
  async invoke(@Res() reply: FastifyReply<{ Params: { name: string } }>): Promise<void> {
    const { request } = reply;
    const body = bodyAs(invokeRequest, request.body);
    const idempotencyKey = orThrow(idempotencyKeyOf(request));
    const invocation = await this.pipeline.invoke(orThrow(contextOf(request, 'rest')), {
      tool: request.params.name,
      arguments: body.arguments,
      version: body.version,
      idempotencyKey,
    });
    const { id, status, error } = invocation;
    sayWhenToRetry(reply, error);
    if (isOpen(status)) void reply.header('location', `/v1/invocations/${id}`);
    void reply.status(httpStatusOf(invocation)).send(invocation);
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
    const key = orThrow(idempotencyKeyOf(request));
    const messages: Promise<ToolMessage>[] = [];
    // Paced, since checking each call's arguments holds the event loop.
    for await (const [index, { id, function: asked }] of paced(body.tool_calls.entries())) {
      // Some providers give several calls the same id, or none.
      const twins = body.tool_calls.slice(0, index).filter((earlier) => earlier.id === id).length;
      const idempotencyKey = key && JSON.stringify([key, id, twins]);
      const invoked = this.pipeline.invoke(context, {
        tool: asked?.name ?? '',
        arguments: asked?.arguments ?? '{}',
        idempotencyKey,
      });
      messages.push(
        invoked
          .then(textForModel, (error: unknown) => textForBug(this.platform.log, error))
          .then((content) => ({ role: 'tool', tool_call_id: id ?? '', content })),
      );
    }
    return { messages: await Promise.all(messages) };
  }
}
