import { Body, Controller, Get, Post, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { AuditMaintenance, listSeals } from '#audit';
import { forgetResults } from '#calls';
import {
  eraseRequest,
  erasureSchema,
  pageSchema,
  sealSchema,
  sealsQuery,
  verificationSchema,
  verifyRequest,
  type EraseRequest,
  type Erasure,
  type Page,
  type SealsQuery,
  type SealView,
  type Verification,
  type VerifyRequest,
} from '#contracts';
import { Authenticated, disconnection, orThrow, Route } from '#edge';
import { Platform } from '#platform';
import type { Caller } from '#snapshot';

@ApiTags('Evidence')
@Controller('api/audit')
export class EvidenceController {
  constructor(
    private readonly platform: Platform,
    private readonly maintenance: AuditMaintenance,
  ) {}

  @Post('verify')
  @Route({
    access: ['verify', 'Evidence'],
    summary: 'Name every record that was changed, removed or inserted',
    returns: verificationSchema,
  })
  async verify(
    @Body({ schema: verifyRequest }) body: VerifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Verification | undefined> {
    const gone = disconnection(reply);
    return this.maintenance
      .verify(body, gone)
      .then(orThrow, (error: unknown) => (gone.aborted ? undefined : Promise.reject(error)));
  }

  @Get('seals')
  @Route({
    access: ['read', 'Invocation'],
    summary: 'The seals as they are stored, newest first',
    returns: pageSchema(sealSchema),
  })
  seals(@Query({ schema: sealsQuery }) query: SealsQuery): Promise<Page<SealView>> {
    return listSeals(this.platform.prisma, query);
  }

  @Post('erase')
  @Route({
    access: ['erase', 'Payload'],
    summary: "Erase one end user's arguments, results and transcripts, for good",
    returns: erasureSchema,
  })
  async erase(
    @Authenticated() caller: Caller,
    @Body({ schema: eraseRequest }) { endUser }: EraseRequest,
  ): Promise<Erasure> {
    const erasure = await this.maintenance.erase(caller, endUser);
    await forgetResults(this.platform.prisma, this.platform.keyring, endUser);
    return erasure;
  }
}
