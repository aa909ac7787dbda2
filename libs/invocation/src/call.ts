import type { Caller } from '#snapshot';

/** Who is calling and how, the same for every call in one request. */
export interface CallContext {
  readonly caller: Caller;
  readonly protocol: 'rest' | 'tool-calls';
  /** The person for whom the caller acts. It grants nothing. */
  readonly endUser?: string;
  readonly traceId: string;
  /** How long to wait for a queued call, and for one that needs approval. */
  readonly waitMs: { readonly queued: number; readonly approval: number };
}

/** What the model asked for. */
export interface CallRequest {
  readonly tool: string;
  /** As written. Parsing it is a step of the pipeline. */
  readonly arguments: string;
  readonly version?: number;
  readonly idempotencyKey?: string;
}
