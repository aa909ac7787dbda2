import { Controller, Get, Inject, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { Identity } from '#connectors';
import { orThrow, publicUrlOf, Route, settingsToken } from '#edge';
import { fail } from '#kernel';
import { Platform, type Settings } from '#platform';

@ApiTags('Identity')
@Controller('.well-known')
export class WellKnownController {
  private readonly keys: object[];

  constructor(
    platform: Platform,
    @Inject(settingsToken) private readonly settings: Settings,
  ) {
    this.keys = [new Identity(platform.keyring).publicKey];
  }

  @Get('jwks.json')
  @Route({ access: 'public', summary: 'The keys with which an upstream checks X-Toolgate-Identity' })
  readKeys(): { keys: object[] } {
    return { keys: this.keys };
  }

  @Get('oauth-protected-resource/mcp')
  @Route({ access: 'public', summary: 'Where an MCP client gets a token (RFC 9728)' })
  describeMcp(@Req() request: FastifyRequest): object {
    return this.describe(request, '/mcp');
  }

  @Get('oauth-protected-resource')
  @Route({ access: 'public', summary: 'The same, for the whole gateway' })
  describeGateway(@Req() request: FastifyRequest): object {
    return this.describe(request, '');
  }

  private describe(request: FastifyRequest, path: string): object {
    const { oidc, publicUrls } = this.settings;
    if (!oidc?.audiences.length)
      return orThrow(fail('not_found', 'This gateway takes keys only: company sign-in is not set up.'));
    return {
      resource: publicUrlOf(request, publicUrls.gateway) + path,
      resource_name: 'Toolgate',
      authorization_servers: [oidc.issuer],
      bearer_methods_supported: ['header'],
    };
  }
}
