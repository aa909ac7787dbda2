import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { Route } from './access.js';
import { orThrow } from './failures.js';
import { Readiness } from './readiness.js';

const healthSchema = z.object({ status: z.string() });
type Health = z.output<typeof healthSchema>;

@ApiTags('Health')
@Controller()
export class HealthController {
  constructor(private readonly readiness: Readiness) {}

  @Get('healthz')
  @Route({ access: 'public', isProbe: true, summary: 'Whether the process is alive', returns: healthSchema })
  health(): Health {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Route({ access: 'public', isProbe: true, summary: 'Whether it can serve requests', returns: healthSchema })
  ready(): Health {
    return orThrow(this.readiness.check());
  }
}
