import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { ok } from '#kernel';
import { Follower } from '#snapshot';
import { Route } from './access.js';
import { databaseAway, orThrow } from './failures.js';

const healthSchema = z.object({ status: z.string() });
type Health = z.output<typeof healthSchema>;

@ApiTags('Health')
@Controller()
export class HealthController {
  constructor(private readonly follower: Follower) {}

  @Get('healthz')
  @Route({ access: 'public', summary: 'Whether the process is alive', returns: healthSchema })
  health(): Health {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Route({ access: 'public', summary: 'Whether it can serve requests', returns: healthSchema })
  ready(): Health {
    return orThrow(this.follower.fresh ? ok({ status: 'ready' }) : databaseAway);
  }
}
