import { Module } from '@nestjs/common';
import type { Api } from '#edge';
import { AccessController } from './access.controller.js';
import { AgentsController } from './agents.controller.js';
import { ApprovalsController } from './approvals.controller.js';
import { AuditController } from './audit.controller.js';
import { ConsoleController, consoleFolder } from './console.controller.js';
import { Editor } from './editor.js';
import { EvidenceController } from './evidence.controller.js';
import { ImportsController } from './imports.controller.js';
import { ManifestController } from './manifest.controller.js';
import { OverviewController } from './overview.controller.js';
import { PlaygroundController } from './playground.controller.js';
import { RegistryController } from './registry.controller.js';
import { ReleasesController } from './releases.controller.js';
import { ReviewController } from './review.controller.js';
import { RoutingController } from './routing.controller.js';
import { SearchController } from './search.controller.js';
import { SessionsController } from './sessions.controller.js';
import { SignInController } from './sign-in.controller.js';

@Module({
  controllers: [
    ManifestController,
    RegistryController,
    AccessController,
    AuditController,
    SearchController,
    EvidenceController,
    SessionsController,
    SignInController,
    ApprovalsController,
    ReviewController,
    ReleasesController,
    RoutingController,
    AgentsController,
    ImportsController,
    OverviewController,
    PlaygroundController,
    ConsoleController,
  ],
  providers: [Editor],
})
class AdminModule {}

export const adminApi: Api = {
  title: 'Toolgate admin API',
  module: AdminModule,
  takesSessions: true,
  assets: `${consoleFolder}/assets`,
};
