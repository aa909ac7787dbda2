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

type PeriodicJob = readonly [
  /** The pause between one run and the next. */
  everyMs: number,
  /** The event under which a failed run is counted and logged. */
  failure: string,
  run: (get: Get, stopping: AbortSignal) => unknown,
];

const { sweepEveryMs, sealEveryMs, snapshotPollMs } = limits;

/**
 * All the periodic work of a process, by the part that needs it. Those under `start` are for every process too, and
 * first run before it serves. Each job has a loop of its own, and replicas may run any of them at once.
 */
const jobs: Readonly<Record<'start' | 'all' | Part, readonly PeriodicJob[]>> = {
  start: [
    [limits.listenCheckEveryMs, 'database_unavailable', (get) => get(Platform).notifications.keepListening()],
    [limits.leaseRenewEveryMs, 'sweep_failed', (get) => get(Leases).renew()],
    [limits.partitionCheckEveryMs, 'partition_not_made', (get) => makePartitions(get(Platform))],
  ],
  all: [
    [snapshotPollMs, 'snapshot_unconfirmed', (get) => get(SnapshotSync).refresh()],
    [limits.writeProbeEveryMs, 'write_probe_failed', (get) => get(Platform).writeHealth.probe()],
    [sweepEveryMs, 'sweep_failed', (get) => get(Recovery).expireOverdue()],
    [sweepEveryMs, 'sweep_failed', (get) => get(Recovery).expireAfterFailover()],
    [sweepEveryMs, 'sweep_failed', (get) => get(Recovery).expirePlain()],
    [sweepEveryMs, 'sweep_failed', (get) => get(Recovery).forgetEnded()],
    [limits.rateCleanupEveryMs, 'sweep_failed', (get) => get(Recovery).forgetRateWindows()],
    [limits.mcpSessionSweepEveryMs, 'sweep_failed', (get) => get(outboundToken).sessions.sweep()],
    [limits.webhookPollMs, 'webhook_failed', (get) => get(webhookToken)?.deliverDue()],
    [sealEveryMs, 'seal_failed', (get, stopping) => get(AuditMaintenance).seal('if-free', stopping)],
    [sealEveryMs, 'index_failed', (get, stopping) => get(AuditMaintenance).index('if-free', stopping)],
    [2 * sealEveryMs, 'retention_failed', (get) => get(AuditMaintenance).dropExpired()],
    [limits.verdictEveryMs, 'verdict_failed', (get) => get(Judge).round(get(SnapshotSync).current)],
  ],
  gateway: [[snapshotPollMs, 'routing_index_failed', (get) => get(Router).catchUp()]],
  admin: [[limits.driftPollMs, 'upstream_check_failed', (get) => get(DriftChecks).startDue()]],
  worker: [[sweepEveryMs, 'sweep_failed', (get) => get(Worker).poll()]],
};

@Injectable()
export class PeriodicJobs implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stops: Stop[] = [];

  constructor(
    private readonly modules: ModuleRef,
    private readonly platform: Platform,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const get = getterOf(this.modules);
    const { events, parts } = this.platform;
    const report = (failure: string) => (error: unknown) => events.note(failure, { err: error });
    const { signal } = new AbortController();
    await Promise.all(
      jobs.start.map(([, failure, run]) => Promise.resolve(run(get, signal)).catch(report(failure))),
    );
    for (const [everyMs, failure, run] of [jobs.start, jobs.all, ...parts.map((part) => jobs[part])].flat())
      this.stops.push(every(everyMs, (stopping) => run(get, stopping), report(failure)));
  }

  beforeApplicationShutdown(): Promise<void> {
    return stopWithin(
      this.platform,
      this.stops.map((stop) => stop()),
    );
  }
}
