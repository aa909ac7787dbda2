import { fetch, type Dispatcher } from 'undici';
import type { HeaderMap } from './headers.js';

interface Outbound {
  readonly method?: string;
  readonly headers: HeaderMap;
  readonly body?: string | ReadableStream<Uint8Array>;
  readonly signal?: AbortSignal | null;
}

/** For the SDKs that want a fetch: under the outbound policy, with no redirects, and a bound on the decoded body. */
export async function guardedFetch(
  dispatcher: Dispatcher,
  url: string | URL,
  request: Outbound,
  bytesMax: number,
  /** Reading goes on when this has settled. */
  onChunk?: (chunk: Uint8Array) => Promise<void> | undefined,
): Promise<Response> {
  const { body, status, headers } = await fetch(url, {
    ...request,
    dispatcher,
    redirect: 'manual',
    duplex: 'half',
  });
  let bytes = 0;
  const bounded = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((bytes += chunk.length) <= bytesMax) controller.enqueue(chunk);
      else controller.error(Object.assign(new Error('The reply is too large.'), { code: 'REPLY_TOO_LARGE' }));
      return onChunk?.(chunk);
    },
  });
  return new Response(body?.pipeThrough(bounded), { status, headers: [...headers] });
}
