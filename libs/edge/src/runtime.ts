import type { Provider } from '@nestjs/common';
import type { Provider as IdentityProvider, Tokens } from '#access';
import { Agents } from '#agent';
import { Keeper, Recorder, Search } from '#audit';
import { Approvals, Cancellations, OwnCalls, Pipeline, type Engine } from '#invocation';
import { Platform, type Settings } from '#platform';
import { Router } from '#routing';
import { Follower } from '#snapshot';
import { Readiness } from './readiness.js';

/** The long-lived parts that a process's servers share. */
export interface Runtime {
  readonly settings: Settings;
  readonly platform: Platform;
  readonly follower: Follower;
  readonly engine: Engine;
  readonly router: Router;
  readonly agents: Agents;
  readonly keeper: Keeper;
  readonly search: Search;
  readonly readiness: Readiness;
  /** Set where there is company sign-in. */
  readonly provider?: IdentityProvider;
  readonly tokens?: Tokens;
}

export const settingsToken = Symbol('settings');
export const identityProviderToken = Symbol('identity provider');

export const providersOf = ({
  settings,
  platform,
  follower,
  engine,
  router,
  agents,
  keeper,
  search,
  readiness,
  provider,
}: Runtime): Provider[] => [
  { provide: settingsToken, useValue: settings },
  { provide: Cancellations, useValue: engine.cancellations },
  { provide: identityProviderToken, useValue: provider ?? null },
  { provide: Readiness, useValue: readiness },
  { provide: Keeper, useValue: keeper },
  { provide: Search, useValue: search },
  { provide: Recorder, useValue: engine.recorder },
  { provide: Platform, useValue: platform },
  { provide: Follower, useValue: follower },
  { provide: Pipeline, useValue: engine.pipeline },
  { provide: Router, useValue: router },
  { provide: Agents, useValue: agents },
  { provide: OwnCalls, useValue: engine.ownCalls },
  { provide: Approvals, useValue: engine.approvals },
];
