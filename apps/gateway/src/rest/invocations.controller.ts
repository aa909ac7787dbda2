import { Body, Controller, Get, Param, Post, Query, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { waitMsOf } from '#calls';
import { invocationSchema, noFields, waitQuery, type Invocation, type WaitQuery } from '#contracts';
import { orThrow, Route } from '#edge';
import { OwnCalls } from '#queue';
import { contextOf } from '../call-context.js';

@ApiTags('Calls')
@Controller('v1/invocations')
export class InvocationsController {
  constructor(private readonly ownCalls: OwnCalls) {}

  @Get(':id')
  @Route({
    access: 'caller',
    summary: 'One of your own invocations, whatever its status',
    returns: invocationSchema,
  })
  async read(
    @Req() request: FastifyRequest,
    @Param('id') id: string,
    @Query({ schema: waitQuery }) query: WaitQuery,
  ): Promise<Invocation> {
    const context = orThrow(contextOf(request, 'rest'));
    return orThrow(await this.ownCalls.read(context, id, waitMsOf(query.wait) || context.waitMs.queued));
  }

  @Post(':id/cancel')
  @Route({
    access: 'caller',
    summary: 'Cancel a call that waits, or abort one that runs',
    returns: invocationSchema,
  })
  async cancel(
    @Req() request: FastifyRequest,
    @Param('id') id: string,
    @Body({ schema: noFields }) _body: object,
  ): Promise<Invocation> {
    return orThrow(await this.ownCalls.cancel(orThrow(contextOf(request, 'rest')), id));
  }
}
