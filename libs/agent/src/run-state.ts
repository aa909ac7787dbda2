import type { Recorder } from '#audit';
import type { CallContext, Pipeline } from '#calls';
import type { Delta } from '#connectors';
import type { AgentEntry, RunCall } from '#contracts';
import type { Json, JsonObject } from '#kernel';
import type { Platform } from '#platform';
import type { OwnCalls } from '#queue';
import type { Router } from '#routing';
import type { SnapshotSync } from '#snapshot';

export interface Parts {
  readonly platform: Platform;
  readonly snapshots: SnapshotSync;
  readonly pipeline: Pipeline;
  readonly ownCalls: OwnCalls;
  readonly recorder: Recorder;
  readonly router: Router;
}

/** What a run tells its caller before it ends. */
export interface Progress {
  said(delta: Delta): void;
  /** From here on, repeating the request could repeat a call. */
  calling(): void;
  called(call: RunCall): void;
}

/** What stays the same through one run. */
export interface RunState extends Parts {
  readonly agent: AgentEntry;
  readonly context: CallContext;
  /** Aborted where the client has gone, the run is out of time, or the process is stopping. */
  readonly signal: AbortSignal;
  readonly progress: Progress;
  readonly idempotencyKey?: string;
}

export interface Answer {
  readonly text: string;
  readonly refusal?: string;
  readonly reasoning?: string;
  readonly logprobs?: Json;
  readonly finishReason: 'stop' | 'length' | 'content_filter';
  /** Over all turns. */
  readonly usage: JsonObject;
}
