import { Body, Controller, Inject, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Provider } from '#access';
import { decisionRequest, invocationSchema, type DecisionRequest, type Invocation } from '#contracts';
import { Authenticated, identityProviderToken, orThrow, Route } from '#edge';
import { Approvals } from '#queue';
import type { Caller } from '#snapshot';

const decision = { access: ['decide', 'WaitingCall'], returns: invocationSchema } as const;

@ApiTags('Approvals')
@Controller('api/invocations/:id')
export class ApprovalsController {
  constructor(
    @Inject(identityProviderToken) private readonly provider: Provider | null,
    private readonly approvals: Approvals,
  ) {}

  @Post('approve')
  @Route({ ...decision, summary: 'Let a waiting call run, once, exactly as it stands' })
  async approve(
    @Authenticated() caller: Caller,
    @Param('id') id: string,
    @Body({ schema: decisionRequest }) body: DecisionRequest,
  ): Promise<Invocation> {
    return orThrow(
      await this.approvals.decide(caller, id, 'approved', body.reason, this.provider ?? undefined),
    );
  }

  @Post('reject')
  @Route({ ...decision, summary: 'Refuse a waiting call. Its caller is told the reason' })
  async reject(
    @Authenticated() caller: Caller,
    @Param('id') id: string,
    @Body({ schema: decisionRequest }) body: DecisionRequest,
  ): Promise<Invocation> {
    return orThrow(await this.approvals.decide(caller, id, 'rejected', body.reason));
  }
}
