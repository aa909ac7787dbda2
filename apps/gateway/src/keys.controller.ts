import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Identity } from '#connectors';
import { Route } from '#edge';
import { Platform } from '#platform';

@ApiTags('Identity')
@Controller('.well-known')
export class KeysController {
  private readonly keys: object[];

  constructor(platform: Platform) {
    this.keys = [new Identity(platform.keyring).publicKey];
  }

  @Get('jwks.json')
  @Route({ access: 'public', summary: 'The keys with which an upstream checks X-Toolgate-Identity' })
  read(): { keys: object[] } {
    return { keys: this.keys };
  }
}
