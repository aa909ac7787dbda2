import type { Provider } from '@nestjs/common';
import { Approvals, OwnCalls, Pipeline, type Engine } from '#invocation';
import { Platform } from '#platform';
import { Router } from '#routing';
import { Follower } from '#snapshot';

/** The long-lived parts that a process's servers share. */
export interface Runtime {
  readonly platform: Platform;
  readonly follower: Follower;
  readonly engine: Engine;
  readonly router: Router;
}

export const providersOf = ({ platform, follower, engine, router }: Runtime): Provider[] => [
  { provide: Platform, useValue: platform },
  { provide: Follower, useValue: follower },
  { provide: Pipeline, useValue: engine.pipeline },
  { provide: Router, useValue: router },
  { provide: OwnCalls, useValue: engine.ownCalls },
  { provide: Approvals, useValue: engine.approvals },
];
