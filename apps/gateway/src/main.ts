import { Module } from '@nestjs/common';
import type { Api } from '#edge';
import { normalizeUrl } from './mcp/mcp-url.js';
import { McpTools } from './mcp/mcp-tools.js';
import { McpController } from './mcp/mcp.controller.js';
import { ChatController } from './openai/chat.controller.js';
import { CallsController } from './rest/calls.controller.js';
import { InvocationsController } from './rest/invocations.controller.js';
import { ToolsController } from './rest/tools.controller.js';
import { WellKnownController } from './well-known.controller.js';

@Module({
  controllers: [
    ToolsController,
    CallsController,
    InvocationsController,
    ChatController,
    McpController,
    WellKnownController,
  ],
  providers: [McpTools],
})
class GatewayModule {}

export const gatewayApi: Api = {
  title: 'Toolgate gateway',
  module: GatewayModule,
  carriesCalls: true,
  normalizeUrl,
};
