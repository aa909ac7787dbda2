import type { Provider } from '@nestjs/common';
import { Pipeline } from '#invocation';
import { Platform } from '#platform';
import { Follower } from '#snapshot';

/** The long-lived parts that a process's servers share. */
export interface Runtime {
  readonly platform: Platform;
  readonly follower: Follower;
  readonly pipeline: Pipeline;
}

export const providersOf = ({ platform, follower, pipeline }: Runtime): Provider[] => [
  { provide: Platform, useValue: platform },
  { provide: Follower, useValue: follower },
  { provide: Pipeline, useValue: pipeline },
];
