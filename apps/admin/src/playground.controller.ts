import { Body, Controller, Get, Param, Post, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Agents } from '#agent';
import { findOwnRun } from '#audit';
import { invokeWorded, offerTools, ownContext, Pipeline, waitMsOf, type CallRequest } from '#calls';
import {
  invocationSchema,
  invokeRequest,
  onceQuery,
  onceSchema,
  playgroundInvocationSchema,
  playgroundRunSchema,
  offeredToolSchema,
  pageQuery,
  pageSchema,
  playgroundChatRequest,
  playgroundChatSchema,
  routedToolSchema,
  routeRequest,
  waitQuery,
  type Invocation,
  type InvokeRequest,
  type OnceQuery,
  type PlaygroundRun,
  type OfferedTool,
  type Page,
  type PageQuery,
  type PlaygroundChat,
  type PlaygroundChatRequest,
  type RoutedTool,
  type RouteRequest,
  type RunCall,
  type WaitQuery,
  workingVersionOf,
} from '#contracts';
import { Authenticated, disconnection, Name, orThrow, Route } from '#edge';
import { canonicalJson, fail, limits, newId, readJson } from '#kernel';
import { Platform } from '#platform';
import { OwnCalls } from '#queue';
import { checkNoLostEdits } from '#registry';
import { Router } from '#routing';
import { SnapshotSync, type Caller } from '#snapshot';
import { changes } from './editor.js';
import { say } from './sentences.js';

const call = { returns: playgroundInvocationSchema, bodyBytesMax: limits.callBodyBytesMax };

/** With other arguments it is another call, and no conflict. Their order does not count. */
function keyed(once: string | undefined, request: CallRequest): CallRequest {
  if (!once) return request;
  const read = readJson(request.arguments);
  const args = read.ok ? read.value : request.arguments;
  return { ...request, idempotencyKey: canonicalJson([once, { ...request, arguments: args }]) };
}

/** The gateway's work for someone who is signed in here. Only their own rules grant anything. */
@ApiTags('Playground')
@Controller('api/playground')
export class PlaygroundController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly pipeline: Pipeline,
    private readonly ownCalls: OwnCalls,
    private readonly router: Router,
    private readonly agents: Agents,
  ) {}

  @Get('tools')
  @Route({
    access: 'caller',
    summary: 'The tools that you may use',
    returns: pageSchema(offeredToolSchema),
  })
  tools(@Authenticated() caller: Caller, @Query({ schema: pageQuery }) query: PageQuery): Page<OfferedTool> {
    return offerTools(this.snapshots.current, ownContext(caller, 'playground'), query);
  }

  @Post('route')
  @Route({
    access: 'caller',
    summary: 'The few of your tools that best fit a request',
    returns: z.object({ items: z.array(routedToolSchema) }),
  })
  async route(
    @Authenticated() caller: Caller,
    @Body({ schema: routeRequest.omit({ format: true }) }) body: RouteRequest,
  ): Promise<{ items: RoutedTool[] }> {
    return { items: await this.router.route(ownContext(caller, 'playground'), body) };
  }

  @Post('tools/:name/invoke')
  @Route({
    ...call,
    access: 'pipeline',
    summary: 'Call a tool as yourself. A refusal or a failure is an invocation too',
  })
  invoke(
    @Authenticated() caller: Caller,
    @Name() tool: string,
    @Body({ schema: invokeRequest }) body: InvokeRequest,
    @Query({ schema: onceQuery }) { once }: OnceQuery,
  ): Promise<Invocation> {
    return invokeWorded(this.pipeline, ownContext(caller, 'playground'), keyed(once, { tool, ...body }));
  }

  @Post('tools/:name/trial')
  @Route({
    ...call,
    access: changes,
    summary: 'The same for a version that need not be released. It is recorded as a trial',
  })
  async trial(
    @Authenticated() caller: Caller,
    @Name() tool: string,
    @Body({ schema: invokeRequest }) body: InvokeRequest,
    @Query({ schema: onceQuery }) { once }: OnceQuery,
  ): Promise<Invocation> {
    const versions = this.snapshots.current.tools.get(tool)?.versions;
    const states = [...(versions ?? [])].map(([version, { state }]) => ({ version, state }));
    const version =
      body.version ?? workingVersionOf(states.sort((a, b) => a.version - b.version))?.version ?? 0;
    if (versions?.has(version)) orThrow(await checkNoLostEdits(this.platform.prisma, tool, version));
    return invokeWorded(
      this.pipeline,
      ownContext(caller, 'trial'),
      keyed(once, { tool, ...body, version, trial: true }),
    );
  }

  @Get('invocations/:id')
  @Route({ access: 'caller', summary: 'One of your own invocations', returns: invocationSchema })
  async read(
    @Authenticated() caller: Caller,
    @Param('id') id: string,
    @Query({ schema: waitQuery }) { wait }: WaitQuery,
  ): Promise<Invocation> {
    return orThrow(await this.ownCalls.read({ caller }, id, waitMsOf(wait)));
  }

  @Get('agents')
  @Route({
    access: 'caller',
    summary: 'The agents that you may talk to',
    returns: pageSchema(z.object({ name: z.string() })),
  })
  listAgents(@Authenticated() caller: Caller): Page<{ name: string }> {
    return { items: this.snapshots.current.agentsOf(caller).map(({ name }) => ({ name })), nextCursor: null };
  }

  @Post('chat')
  @Route({
    access: 'caller',
    summary: 'Talk to an agent. A run that fails still says which calls it made',
    returns: playgroundChatSchema,
    bodyBytesMax: limits.callBodyBytesMax,
  })
  async chat(
    @Authenticated() caller: Caller,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Body({ schema: playgroundChatRequest }) { agent, messages }: PlaygroundChatRequest,
    @Query({ schema: onceQuery }) { once }: OnceQuery,
  ): Promise<PlaygroundChat> {
    const runId = newId();
    const calls = new Map<string, RunCall>();
    const answer = await this.agents.chat({
      context: {
        ...ownContext(caller, 'playground'),
        ...(once && { traceId: once }),
        runId,
        waitMs: { queued: limits.toolCallsWaitMs, approval: 0 },
      },
      request: { model: agent, messages },
      progress: {
        said: () => undefined,
        calling: () => undefined,
        called: (made) => calls.set(made.id, made),
      },
      signal: disconnection(reply),
      idempotencyKey: once,
    });
    return {
      runId,
      invocations: [...calls.values()],
      ...(answer.ok ? { text: answer.value.text || answer.value.refusal } : { error: answer.error }),
    };
  }

  @Get('chat/:once')
  @Route({
    access: 'caller',
    summary: 'What a run of your last day has done, where you stopped it or lost its answer',
    returns: playgroundRunSchema,
  })
  async run(
    @Authenticated() caller: Caller,
    @Param('once', { schema: onceSchema }) once: string,
  ): Promise<PlaygroundRun> {
    const run = await findOwnRun(this.platform.prisma, caller.name, once);
    return run ?? orThrow(fail('not_found', say('no_such_turn')));
  }
}
