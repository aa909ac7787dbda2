import type { FactoryProvider } from '@nestjs/common';
import { Provider as IdentityProvider, Tokens } from '#access';
import { Agents } from '#agent';
import { GroupCommit, Keeper, Recorder, Search } from '#audit';
import {
  Executor,
  gateFor,
  InFlight,
  Journal,
  Leases,
  OpenCalls,
  Pipeline,
  Recovery,
  ResultCache,
  Watcher,
  type Commits,
} from '#calls';
import { addressPolicy, guardedAgent, McpSessions, StdioServers, Webhook, type Outbound } from '#connectors';
import { DriftChecks } from '#imports';
import { limits } from '#kernel';
import {
  connectRedis,
  noTracer,
  openJobQueue,
  Platform,
  startTracer,
  type JobQueue,
  type Redis,
  type Settings,
  type Tracer,
} from '#platform';
import { Approvals, Cancellations, OwnCalls, Worker } from '#queue';
import { Judge } from '#releases';
import { Router } from '#routing';
import { Follower } from '#snapshot';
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
export const cacheRedisToken = token<Redis | null>('Redis for the cache');

const cacheOptions = {
  enableOfflineQueue: false,
  commandTimeout: limits.sharedCacheMsMax,
  maxRetriesPerRequest: 0,
};

/** The long-lived objects of a process, which its servers share. The command gives Platform, StdioServers and the settings. */
export const providers: readonly FactoryProvider[] = [
  provideFrom(Follower, [Platform], (platform) => Follower.start(platform)),
  provideFrom(
    Readiness,
    [Follower, Platform],
    (follower, { writeHealth }) => new Readiness(follower, writeHealth),
  ),
  provideFrom(tracerToken, [settingsToken], ({ traces }) =>
    traces.url ? startTracer(traces.service) : noTracer,
  ),
  provideFrom(outboundToken, [settingsToken, Follower, StdioServers], ({ denyRanges }, follower, stdio) => ({
    dispatcher: guardedAgent(addressPolicy(denyRanges)),
    sessions: new McpSessions(
      ({ name, revision }) => follower.current.upstreams.get(name)?.revision === revision,
    ),
    stdio,
  })),
  provideFrom(
    identityProviderToken,
    [settingsToken, outboundToken, Platform],
    ({ oidc }, { dispatcher }, { tally }) => (oidc ? new IdentityProvider(oidc, dispatcher, tally) : null),
  ),
  provideFrom(tokensToken, [identityProviderToken], (provider) => provider && new Tokens(provider)),
  provideFrom(
    webhookToken,
    [settingsToken, outboundToken, Platform],
    ({ webhook }, { dispatcher }, platform) => (webhook ? new Webhook(platform, dispatcher, webhook) : null),
  ),

  // The record
  provideFrom(commitsToken, [Platform], (platform) => new GroupCommit(platform, gateFor)),
  provide(Recorder, [Platform, commitsToken]),
  provide(Keeper, [Platform, settingsToken]),
  provide(Search, [Platform, Keeper, Recorder]),

  // Calls
  provideFrom(jobQueueToken, [Platform, settingsToken], (platform, { redisUrl }) =>
    openJobQueue(platform, redisUrl),
  ),
  provideFrom(cacheRedisToken, [Platform, settingsToken], ({ tally }, { redisUrl }) =>
    redisUrl ? connectRedis(redisUrl, tally, cacheOptions) : null,
  ),
  provide(InFlight, []),
  provide(OpenCalls, [Platform]),
  provide(Leases, [Platform]),
  provideFrom(
    Journal,
    [Platform, commitsToken, OpenCalls, Leases, jobQueueToken],
    (...parts) => new Journal(...parts, settleSteps),
  ),
  provide(Recovery, [Journal, Follower]),
  provide(Watcher, [Platform, OpenCalls]),
  provide(ResultCache, [Platform, cacheRedisToken]),
  provide(Executor, [Platform, Follower, tracerToken, ResultCache]),
  provideFrom(
    Pipeline,
    [Journal, Follower, outboundToken, InFlight, tracerToken, Executor, Watcher],
    (...parts) => new Pipeline(...parts, runSteps),
  ),
  provide(Worker, [Pipeline]),
  provide(OwnCalls, [Journal, Watcher]),
  provide(Approvals, [Journal]),
  provide(Cancellations, [Platform]),

  // Above calls
  provide(Router, [Follower]),
  provideFrom(
    Agents,
    [Platform, Follower, Pipeline, OwnCalls, Recorder, Router],
    (platform, follower, pipeline, ownCalls, recorder, router) =>
      new Agents({ platform, follower, pipeline, ownCalls, recorder, router }),
  ),
  provide(Judge, [Platform]),
  provide(DriftChecks, [Platform, Follower, outboundToken]),
];
