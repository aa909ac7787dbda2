import type { FactoryProvider } from '@nestjs/common';
import { Provider as IdentityProvider, Tokens } from '#access';
import { Agents } from '#agent';
import { GroupCommit, AuditMaintenance, Recorder, Search } from '#audit';
import {
  Executor,
  gateFor,
  InFlight,
  Journal,
  Leases,
  Offers,
  OpenCalls,
  Pipeline,
  Recovery,
  ResultCache,
  Watcher,
  type Commits,
} from '#calls';
import { McpSessions, Network, StdioServers, Webhook, type Outbound } from '#connectors';
import { DriftChecks } from '#imports';
import { limits } from '#kernel';
import {
  connectRedis,
  noTracer,
  openJobQueue,
  Platform,
  startTracer,
  type JobQueue,
  type RedisConnection,
  type Settings,
  type Tracer,
} from '#platform';
import { Approvals, Cancellations, OwnCalls, Worker } from '#queue';
import { Judge } from '#releases';
import { Router } from '#routing';
import { SnapshotSync } from '#snapshot';
import { runSteps, settleSteps } from '#workflows';
import { Readiness } from '../readiness.js';
import { provide, provideFrom, token } from './provide.js';

export const settingsToken = token<Settings>('settings');
export const outboundToken = token<Outbound>('outbound');
export const commitsToken = token<Commits>('shared commits');
export const jobQueueToken = token<JobQueue>('job queue');
export const tracerToken = token<Tracer>('tracer');
// Each of these is null unless the settings ask for it.
export const identityProviderToken = token<IdentityProvider | null>('identity provider');
export const tokensToken = token<Tokens | null>('bearer tokens');
export const webhookToken = token<Webhook | null>('webhook');
export const cacheRedisToken = token<RedisConnection | null>('Redis for the cache');

const cacheOptions = {
  enableOfflineQueue: false,
  commandTimeout: limits.sharedCacheMsMax,
  maxRetriesPerRequest: 0,
};

/** The long-lived objects of a process, which its servers share. The command gives Platform, StdioServers and the settings. */
export const providers: readonly FactoryProvider[] = [
  provideFrom(SnapshotSync, [Platform], (platform) => SnapshotSync.start(platform)),
  provideFrom(
    Readiness,
    [SnapshotSync, Platform],
    (snapshots, { writeHealth }) => new Readiness(snapshots, writeHealth),
  ),
  provideFrom(tracerToken, [settingsToken, Platform], ({ traces }, { events }) =>
    traces.url ? startTracer(traces.protocol, events) : noTracer,
  ),
  provideFrom(outboundToken, [settingsToken, SnapshotSync, StdioServers], (settings, snapshots, stdio) => ({
    network: new Network(settings),
    sessions: new McpSessions(
      ({ name, revision }) => snapshots.current.upstreams.get(name)?.revision === revision,
    ),
    stdio,
  })),
  provideFrom(
    identityProviderToken,
    [settingsToken, outboundToken, Platform],
    ({ oidc }, { network }, { events }) => (oidc ? new IdentityProvider(oidc, network, events) : null),
  ),
  provideFrom(tokensToken, [identityProviderToken], (provider) => provider && new Tokens(provider)),
  provideFrom(webhookToken, [settingsToken, outboundToken, Platform], ({ webhook }, { network }, platform) =>
    webhook ? new Webhook(platform, network, webhook) : null,
  ),

  // The record
  provideFrom(commitsToken, [Platform], (platform) => new GroupCommit(platform, gateFor)),
  provide(Recorder, [Platform, commitsToken]),
  provide(AuditMaintenance, [Platform, settingsToken]),
  provide(Search, [Platform, AuditMaintenance, Recorder]),

  // Calls
  provideFrom(jobQueueToken, [Platform, settingsToken], (platform, { redisUrl }) =>
    openJobQueue(platform, redisUrl),
  ),
  provideFrom(cacheRedisToken, [Platform, settingsToken], ({ events }, { redisUrl }) =>
    redisUrl ? connectRedis(redisUrl, events, cacheOptions) : null,
  ),
  provide(InFlight, []),
  provide(OpenCalls, [Platform]),
  provide(Leases, [Platform]),
  provideFrom(
    Journal,
    [Platform, commitsToken, OpenCalls, Leases, Offers, Watcher],
    (...parts) => new Journal(...parts, settleSteps),
  ),
  provide(Recovery, [Journal, SnapshotSync]),
  provide(Watcher, [Platform, OpenCalls, Leases]),
  provide(Offers, [jobQueueToken]),
  provide(ResultCache, [Platform, cacheRedisToken]),
  provide(Executor, [Platform, SnapshotSync, tracerToken, ResultCache, InFlight]),
  provideFrom(
    Pipeline,
    [Journal, SnapshotSync, outboundToken, InFlight, tracerToken, Executor],
    (...parts) => new Pipeline(...parts, runSteps),
  ),
  provide(Worker, [Pipeline]),
  provide(OwnCalls, [Journal]),
  provide(Approvals, [Journal]),
  provide(Cancellations, [Platform]),

  // Above calls
  provide(Router, [SnapshotSync]),
  provideFrom(
    Agents,
    [Platform, SnapshotSync, Pipeline, OwnCalls, Recorder, Router],
    (platform, snapshots, pipeline, ownCalls, recorder, router) =>
      new Agents({ platform, snapshots, pipeline, ownCalls, recorder, router }),
  ),
  provide(Judge, [Platform]),
  provide(DriftChecks, [Platform, SnapshotSync, outboundToken]),
];
