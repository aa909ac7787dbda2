import { Body, Controller, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { noPrincipal } from '#access';
import { adminRouteRequest, routedToolSchema, type AdminRouteRequest, type RoutedTool } from '#contracts';
import { orThrow, Route } from '#edge';
import { limits } from '#kernel';
import { Router } from '#routing';
import { SnapshotSync } from '#snapshot';
import { reads } from './editor.js';

@ApiTags('Routing')
@Controller('api')
export class RoutingController {
  constructor(
    private readonly snapshots: SnapshotSync,
    private readonly router: Router,
  ) {}

  @Post('route')
  @Route({
    access: reads,
    summary: 'Rank the whole catalogue for a request, or the part that a principal may use',
    returns: z.object({ items: z.array(routedToolSchema) }),
    bodyBytesMax: limits.callBodyBytesMax,
  })
  async route(
    @Body({ schema: adminRouteRequest }) { principal, endUser, ...request }: AdminRouteRequest,
  ): Promise<{ items: RoutedTool[] }> {
    const caller =
      principal &&
      (this.snapshots.current.principals.get(principal) ?? orThrow<never>(noPrincipal(principal)));
    return { items: await this.router.route(caller ? { caller, endUser } : undefined, request) };
  }
}
