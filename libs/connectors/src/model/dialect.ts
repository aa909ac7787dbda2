import type { ChatMessage } from '#contracts';
import type { Json, JsonObject } from '#kernel';

export interface ModelTool {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonObject;
}

export interface ModelCall {
  readonly id: string;
  readonly name: string;
  /** As the model wrote them. */
  readonly arguments: string;
}

export interface HistoryItem {
  readonly message: ChatMessage;
  /** The same as its model said it, with the reasoning and signatures that only that model wants back. */
  readonly native?: { readonly source: string; readonly items: readonly JsonObject[] };
}

export interface ModelRequest {
  readonly model: string;
  readonly history: readonly HistoryItem[];
  readonly tools: readonly ModelTool[];
  readonly toolChoice?: 'required' | { readonly name: string };
  /** The caller's other fields, as Chat Completions names them. */
  readonly parameters: JsonObject;
  readonly stream: boolean;
}

/** A piece of a reply, as a Chat Completions chunk has it. */
export interface Delta {
  readonly delta: Partial<Record<'content' | 'refusal' | 'reasoning_content', string>>;
  readonly logprobs?: Json;
}

export interface Said {
  readonly text: string;
  readonly refusal?: string;
  readonly reasoning?: string;
  readonly logprobs?: Json;
  readonly calls: readonly ModelCall[];
  /** Why the model did not finish, where it did not. */
  readonly cut?: 'length' | 'content_filter';
  /** As Chat Completions names its fields. */
  readonly usage: JsonObject;
  readonly items: readonly JsonObject[];
}

export interface ModelReply extends Omit<Said, 'items'> {
  readonly item: HistoryItem;
}

export interface ModelFault {
  readonly kind: 'status' | 'broken' | 'timeout';
  /** Names no address and no credential. */
  readonly cause: string;
  readonly status?: number;
  readonly retryAfterMs?: number;
  readonly lasting?: boolean;
}

/** Gathers one reply, from a stream's events or from a whole body. */
export interface ReplyReader {
  /** The model has said that it is done. A stream that ends before that was cut. */
  readonly finished: boolean;
  /** It has said that it gave up. */
  readonly failed?: boolean;
  read(event: JsonObject): Delta | undefined;
  said(): Said;
}

/** One of OpenAI's two APIs. */
export interface Dialect {
  readonly path: string;
  /** `source` names the model, whose own items go back as they came. */
  body(request: ModelRequest, source: string): Record<string, unknown>;
  reader(): ReplyReader;
}
