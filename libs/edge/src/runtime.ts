import type { Provider } from '@nestjs/common';
import { Approvals, OwnCalls, Pipeline, type Engine } from '#invocation';
import { Platform } from '#platform';
import { Follower } from '#snapshot';

/** The long-lived parts that a process's servers share. */
export interface Runtime {
  readonly platform: Platform;
  readonly follower: Follower;
  readonly engine: Engine;
}

export const providersOf = ({ platform, follower, engine }: Runtime): Provider[] => [
  { provide: Platform, useValue: platform },
  { provide: Follower, useValue: follower },
  { provide: Pipeline, useValue: engine.pipeline },
  { provide: OwnCalls, useValue: engine.ownCalls },
  { provide: Approvals, useValue: engine.approvals },
];
