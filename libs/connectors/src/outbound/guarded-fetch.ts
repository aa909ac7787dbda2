import { fetch } from 'undici';
import { replyTooLarge } from './breakage.js';
import type { HeaderMap } from './headers.js';
import type { Network } from './network.js';

interface Outbound {
  readonly method?: string;
  readonly headers: HeaderMap;
  readonly body?: string;
  readonly signal?: AbortSignal | null;
}

/** For the SDKs that want a fetch: under the outbound policy, with no redirects, and a bound on the decoded body. */
export async function guardedFetch(
  network: Network,
  url: string | URL,
  request: Outbound,
  bytesMax: number,
): Promise<Response> {
  const { body, status, headers } = await fetch(url, {
    ...request,
    dispatcher: network.dispatcherFor(network.routeToService(url)),
    redirect: 'manual',
  });
  let bytes = 0;
  const bounded = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((bytes += chunk.length) <= bytesMax) controller.enqueue(chunk);
      else controller.error(replyTooLarge());
    },
  });
  return new Response(body?.pipeThrough(bounded), { status, headers: [...headers] });
}
