import type { SecretPath } from '#arguments';
import type { Progress } from '#connectors';
import type { Arm, Effect } from '#contracts';
import { drawRandom, limits, type Signal } from '#kernel';
import type { Trace } from '#platform';
import type { Caller } from '#snapshot';

/** Who is calling and how, the same for every call in one request. */
export interface CallContext extends Trace {
  readonly caller: Caller;
  readonly protocol: 'rest' | 'tool-calls' | 'chat' | 'mcp' | 'playground' | 'trial';
  /** The person for whom the caller acts. It grants nothing. */
  readonly endUser?: string;
  /** Of the agent's run that makes the call. */
  readonly runId?: string;
  /** How long to wait for a queued call, and for one that needs approval. */
  readonly waitMs: { readonly queued: number; readonly approval: number };
}

/** For a request that comes with no trace, and waits for nothing. */
export const ownContext = (caller: Caller, protocol: CallContext['protocol']): CallContext => ({
  caller,
  protocol,
  endUser: caller.sso?.subject,
  traceId: newTraceId(),
  waitMs: { queued: 0, approval: 0 },
});

export const waitMsOf = (seconds: number): number => Math.min(seconds, limits.waitSecondsMax) * 1000;

export const newTraceId = (): string => drawRandom(16).toString('hex');

export interface Cohort {
  readonly rolloutId: string;
  readonly arm: Arm;
}

/** What a call will run. It is settled when the call is admitted, so that a release cannot change a workflow while it runs. */
export interface Plan {
  readonly effect: Effect;
  readonly version?: number;
  readonly cohort?: Cohort;
  /** Of a workflow, in order. */
  readonly steps?: readonly Plan[];
}

/** The workflow call that makes a step, as the process that holds it knows it. */
export interface Parent {
  readonly id: string;
  readonly tool: string;
  readonly claimCount: number;
  readonly step: string;
}

/** What the model asked for. */
export interface CallRequest {
  readonly tool: string;
  /** As written. Parsing it is a step of the pipeline. */
  readonly arguments: string;
  readonly version?: number;
  /** An admin tries a version that is not released. */
  readonly trial?: boolean;
  readonly idempotencyKey?: string;
  /** The call is also a repeat of one that has any of these keys. */
  readonly otherKeys?: readonly string[];
  /** Set where the call is a step of a workflow, or has waited: what was settled for it then. */
  readonly plan?: Plan;
  /** Arguments that hold secrets of the workflow whose step it is. */
  readonly hidden?: readonly SecretPath[];
  readonly parent?: Parent;
  /** Aborting it cancels the call. */
  readonly signal?: Signal;
  /** Of an inline call to an MCP server. */
  readonly onProgress?: (progress: Progress) => void;
}
