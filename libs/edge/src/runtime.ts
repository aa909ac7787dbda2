import type { Provider } from '@nestjs/common';
import { Agents } from '#agent';
import { Approvals, Cancellations, OwnCalls, Pipeline, type Engine } from '#invocation';
import { Platform, type Settings } from '#platform';
import { Router } from '#routing';
import { Follower } from '#snapshot';

/** The long-lived parts that a process's servers share. */
export interface Runtime {
  readonly settings: Settings;
  readonly platform: Platform;
  readonly follower: Follower;
  readonly engine: Engine;
  readonly router: Router;
  readonly agents: Agents;
}

export const settingsToken = Symbol('settings');

export const providersOf = ({
  settings,
  platform,
  follower,
  engine,
  router,
  agents,
}: Runtime): Provider[] => [
  { provide: settingsToken, useValue: settings },
  { provide: Cancellations, useValue: engine.cancellations },
  { provide: Platform, useValue: platform },
  { provide: Follower, useValue: follower },
  { provide: Pipeline, useValue: engine.pipeline },
  { provide: Router, useValue: router },
  { provide: Agents, useValue: agents },
  { provide: OwnCalls, useValue: engine.ownCalls },
  { provide: Approvals, useValue: engine.approvals },
];
