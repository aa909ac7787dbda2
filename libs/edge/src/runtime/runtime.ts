import {
  Injectable,
  Module,
  type OnApplicationShutdown,
  type OnModuleDestroy,
  type ValueProvider,
} from '@nestjs/common';
import { ModuleRef, NestFactory } from '@nestjs/core';
import type { Tokens } from '#access';
import { Agents } from '#agent';
import { AuditMaintenance } from '#audit';
import { InFlight, Leases, Watcher } from '#calls';
import { StdioServers } from '#connectors';
import { DriftChecks } from '#imports';
import { Platform, stopWithin, type Settings, type Stop } from '#platform';
import { Worker } from '#queue';
import { Router } from '#routing';
import { SnapshotSync } from '#snapshot';
import { Readiness } from '../readiness.js';
import { PeriodicJobs } from './periodic-jobs.js';
import { getterOf, type Get } from './provide.js';
import {
  cacheRedisToken,
  commitsToken,
  jobQueueToken,
  outboundToken,
  providers,
  settingsToken,
  tokensToken,
  tracerToken,
} from './providers.js';

/** One process's providers, as its servers and the start command see them. */
export interface Runtime {
  readonly settings: Settings;
  readonly platform: Platform;
  readonly snapshots: SnapshotSync;
  readonly readiness: Readiness;
  /** Set where there is company sign-in. */
  readonly tokens: Tokens | null;
  readonly get: Get;
  /** For a server's own Nest application. */
  readonly shared: ValueProvider[];
  /** Starts to take jobs. */
  work(): Promise<void>;
  /** Takes no more jobs, answers those who wait, and settles once the calls in progress have ended. */
  readonly drain: Stop;
  readonly close: Stop;
}

/** Nest runs these two hooks in this order, and stops the periodic jobs between them. */
@Injectable()
class Shutdown implements OnModuleDestroy, OnApplicationShutdown {
  private readonly get: Get;

  constructor(
    modules: ModuleRef,
    private readonly platform: Platform,
  ) {
    this.get = getterOf(modules);
  }

  /** Cuts whatever outlasted the drain. Such a call still gets its outcome, or goes back into the queue. */
  async onModuleDestroy(): Promise<void> {
    const { get, platform } = this;
    get(Router).close();
    get(Agents).cut();
    get(Leases).dropAll();
    await stopWithin(platform, [get(InFlight).drain(), get(DriftChecks).close()]);
    await stopWithin(platform, [get(outboundToken).sessions.close()]);
  }

  async onApplicationShutdown(): Promise<void> {
    const { get, platform } = this;
    get(cacheRedisToken)?.disconnect();
    await stopWithin(platform, [
      get(commitsToken).close(),
      get(jobQueueToken).close(),
      get(outboundToken).network.close(),
      get(tracerToken).close(),
      get(StdioServers).close(),
    ]);
    await stopWithin(platform, [get(AuditMaintenance).close()]);
  }
}

@Module({ providers: [...providers, PeriodicJobs, Shutdown] })
class RuntimeModule {}

export async function startRuntime(
  platform: Platform,
  settings: Settings,
  stdio: StdioServers,
): Promise<Runtime> {
  const given = [
    { provide: Platform, useValue: platform },
    { provide: settingsToken, useValue: settings },
    { provide: StdioServers, useValue: stdio },
  ];
  const context = await NestFactory.createApplicationContext(
    { module: RuntimeModule, providers: given },
    { logger: false, abortOnError: false },
  );
  const get = getterOf(context);
  return {
    settings,
    platform,
    snapshots: get(SnapshotSync),
    readiness: get(Readiness),
    tokens: get(tokensToken),
    get,
    shared: [...given, ...providers].map(({ provide }) => ({
      provide,
      useValue: context.get<unknown>(provide),
    })),
    work() {
      get(Worker).takeOwnOffers();
      return get(jobQueueToken).work((id) => get(Worker).takeJob(id));
    },
    async drain() {
      get(Worker).stopping = true;
      get(jobQueueToken).pause();
      get(Watcher).close();
      await get(InFlight).drain();
      await get(commitsToken).idle();
    },
    close: () => context.close(),
  };
}
