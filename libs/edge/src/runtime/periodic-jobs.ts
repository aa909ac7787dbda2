import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { AuditMaintenance, makePartitions } from '#audit';
import { Leases, Recovery } from '#calls';
import { DriftChecks } from '#imports';
import { limits, type Part } from '#kernel';
import { every, Platform, stopWithin, type Stop } from '#platform';
import { Worker } from '#queue';
import { Judge } from '#releases';
import { Router } from '#routing';
import { SnapshotSync } from '#snapshot';
import { getterOf, type Get } from './provide.js';
import { outboundToken, webhookToken } from './providers.js';

interface PeriodicJob {
  /** The pause between one run and the next. */
  readonly everyMs: number;
  /** Without it, every process runs the job. Replicas may run any of them at once. */
  readonly part?: Part;
  /** It first runs before the process serves. */
  readonly atStart?: true;
  /** The event under which a failed run is counted and logged. */
  readonly failure: string;
  run(get: Get, stopping: AbortSignal): unknown;
}

const sweep = { everyMs: limits.openCallSweepEveryMs, failure: 'sweep_failed' };

/** All the periodic work of a process. Each job has a loop of its own, so none waits for another. */
const jobs: readonly PeriodicJob[] = [
  {
    everyMs: limits.databaseConnectMsMax,
    atStart: true,
    failure: 'database_unavailable',
    run: (get) => get(Platform).notifications.keepListening(),
  },
  {
    everyMs: limits.snapshotPollMs,
    failure: 'snapshot_unconfirmed',
    run: (get) => get(SnapshotSync).refresh(),
  },
  {
    everyMs: limits.leaseRenewEveryMs,
    atStart: true,
    failure: 'sweep_failed',
    run: (get) => get(Leases).renew(),
  },
  {
    everyMs: limits.writeProbeEveryMs,
    failure: 'write_probe_failed',
    run: (get) => get(Platform).writeHealth.probe(),
  },
  { ...sweep, run: (get) => get(Recovery).expireOverdue() },
  { ...sweep, run: (get) => get(Recovery).expireAfterFailover() },
  { ...sweep, run: (get) => get(Recovery).expirePlain() },
  { ...sweep, run: (get) => get(Recovery).forgetEnded() },
  { ...sweep, everyMs: limits.rateCleanupEveryMs, run: (get) => get(Recovery).forgetRateWindows() },
  { ...sweep, part: 'worker', run: (get) => get(Worker).poll() },
  { ...sweep, everyMs: limits.mcpSessionSweepEveryMs, run: (get) => get(outboundToken).sessions.sweep() },
  { everyMs: limits.webhookPollMs, failure: 'webhook_failed', run: (get) => get(webhookToken)?.deliverDue() },
  {
    everyMs: limits.partitionCheckEveryMs,
    atStart: true,
    failure: 'partition_not_made',
    run: (get) => makePartitions(get(Platform)),
  },
  {
    everyMs: limits.sealEveryMs,
    failure: 'seal_failed',
    run: (get, stopping) => get(AuditMaintenance).seal('if-free', stopping),
  },
  {
    everyMs: limits.sealEveryMs,
    failure: 'index_failed',
    run: (get, stopping) => get(AuditMaintenance).index('if-free', stopping),
  },
  {
    everyMs: 2 * limits.sealEveryMs,
    failure: 'retention_failed',
    run: (get) => get(AuditMaintenance).dropExpired(),
  },
  {
    everyMs: limits.verdictEveryMs,
    failure: 'verdict_failed',
    run: (get) => get(Judge).round(get(SnapshotSync).current.hasRollouts),
  },
  {
    everyMs: limits.snapshotPollMs,
    part: 'gateway',
    failure: 'routing_index_failed',
    run: (get) => get(Router).catchUp(),
  },
  {
    everyMs: limits.driftPollMs,
    part: 'admin',
    failure: 'upstream_check_failed',
    run: (get) => get(DriftChecks).startDue(),
  },
];

@Injectable()
export class PeriodicJobs implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stops: Stop[] = [];

  constructor(
    private readonly modules: ModuleRef,
    private readonly platform: Platform,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const get = getterOf(this.modules);
    const starts = jobs
      .filter(({ part }) => !part || this.platform.parts.includes(part))
      .map(async (job) => {
        const report = (error: unknown): void => this.platform.events.note(job.failure, { err: error });
        if (job.atStart) await Promise.resolve(job.run(get, new AbortController().signal)).catch(report);
        this.stops.push(every(job.everyMs, (stopping) => job.run(get, stopping), report));
      });
    await Promise.all(starts);
  }

  beforeApplicationShutdown(): Promise<void> {
    return stopWithin(
      this.platform,
      this.stops.map((stop) => stop()),
    );
  }
}
