import type { Progress } from '#connectors';
import type { Caller } from '#snapshot';

/** Who is calling and how, the same for every call in one request. */
export interface CallContext {
  readonly caller: Caller;
  readonly protocol: 'rest' | 'tool-calls' | 'chat' | 'mcp';
  /** The person for whom the caller acts. It grants nothing. */
  readonly endUser?: string;
  readonly traceId: string;
  /** Of the agent's run that makes the call. */
  readonly runId?: string;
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
  /** Aborting it cancels the call. */
  readonly signal?: AbortSignal;
  /** Of an inline call to an MCP server. */
  readonly onProgress?: (progress: Progress) => void;
}
