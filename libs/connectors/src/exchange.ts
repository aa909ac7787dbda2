import type { ContentBlock } from '#contracts';
import { isObject, objectIn, type Json, type Result, type Signal } from '#kernel';
import type { Holding } from '#platform';

export type Body =
  /** `partial`: reading stopped at the limit, and this is the start of the text. */
  | { readonly kind: 'value'; readonly value: Json; readonly partial?: boolean }
  | {
      readonly kind: 'binary';
      readonly mimeType: string;
      readonly bytes: Buffer;
      readonly partial?: boolean;
    }
  /** An MCP tool's result. `failed`: the tool says that it did not work. */
  | {
      readonly kind: 'blocks';
      readonly content: readonly ContentBlock[];
      /** The structured content, or else what the text spells. */
      readonly value: Json;
      readonly failed: boolean;
    };

export interface Reply {
  readonly kind: 'reply';
  readonly status?: number;
  readonly body: Body;
  /** Those that the caller gets. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly retryAfterMs?: number;
  /** A 401 to a token, which is now renewed. */
  readonly staleToken?: boolean;
  /** A 2xx whose body says that it failed. */
  readonly failed?: boolean;
  /** For a tool that polls: where to ask next, or why that cannot be told. The URL may hold secrets. */
  readonly jobUrl?: Result<string, string>;
  /** With `jobUrl`: that URL as a caller may see it, and the secrets that were sent, which the job can echo later. */
  readonly job?: { readonly shownUrl?: string; readonly secrets: readonly string[] };
  /** For a tool that polls. */
  readonly jobEnd?: 'done' | 'failed';
}

/** `sent`: the upstream may have got the request. `lasting`: trying again cannot help. `cause` names no address. */
export interface Broken {
  readonly kind: 'broken';
  readonly sent: boolean;
  readonly lasting?: boolean;
  readonly cause: string;
  /** The gateway's own limit that this caller met. It says nothing of the upstream's health. */
  readonly limit?: 'children' | 'restarts';
  /** The soonest that a child may be free for this caller. */
  readonly retryAfterSeconds?: number;
}

/** What came of one attempt. The connector reports; the pipeline decides what it means. */
export type Exchange = (Reply | Broken) & {
  /** The caller's earlier MCP session had ended, so this went to a new one. */
  readonly sessionLost?: boolean;
};

export interface Attempt {
  /** The same for every attempt of a call, so an upstream can tell a repeat. */
  readonly invocationId: string;
  readonly traceparent?: string;
  /** Aborting it closes the socket. */
  readonly signal: Signal;
  /** Counts the reply, until the attempt has been judged. */
  readonly holding: Holding;
  readonly onProgress?: (progress: Progress) => void;
}

export interface Progress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

/** Who an upstream that asks is told is calling. */
export interface OnBehalf {
  readonly principal: string;
  /** Only where someone vouches for it. */
  readonly endUser?: string;
  readonly tool: string;
}

/** A request that is ready to go. Making one sends nothing. */
export interface Send {
  (attempt: Attempt): Promise<Exchange>;
  /** Keeps room for the request, where that can run out. Gives what frees it, or undefined if there is none. */
  reserve?: () => (() => void) | undefined;
  /** Gives what asks how the job at `url` stands, which changes nothing, or why that cannot be asked. */
  pollOf?: (url: string, earlierSecrets?: readonly string[]) => Result<Send, string>;
}

const complaintFields =
  'message Message msg errmsg errMsg errorMessage errorMsg error_msg detail error_description error errors title'.split(
    ' ',
  );

/** An upstream's own words, from where error bodies usually keep them. */
export function complaintIn(body: Json | undefined): string | undefined {
  let said = body;
  while (isObject(said) || Array.isArray(said)) {
    said = isObject(said)
      ? complaintFields
          .map((field) => objectIn(said)[field])
          .find((value) => value !== undefined && value !== null)
      : said[0];
  }
  if (typeof said !== 'string') return undefined;
  // Of an error page, only the title says anything.
  return (/^\s*</.test(said) ? /<title>([^<]*)</i.exec(said.slice(0, 2000))?.[1] : said)?.trim() || undefined;
}
