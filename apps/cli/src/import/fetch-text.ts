import { Agent, EnvHttpProxyAgent } from 'undici';
import { guardedFetch } from '#connectors';
import { codeOf, decodeText, formatBytes, limits, messageOf } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

export interface Credentials {
  readonly headers?: Record<string, string>;
}

/** Without its query, which may hold a key. */
export const shownUrl = ({ origin, pathname }: URL): string => origin + pathname;

const isLoopback = ({ hostname }: URL): boolean => /^(127\.[\d.]+|\[::1\]|(.+\.)?localhost)$/.test(hostname);

/** An upgrade to HTTPS stays on the same site. */
const staysOnSite = (from: URL, to: URL): boolean =>
  to.origin === from.origin || (to.protocol === 'https:' && to.host === from.host);

/** Gives a document's text, and its address after any redirects, which are followed only within its site. */
export async function fetchText(first: URL, { headers }: Credentials): Promise<{ text: string; url: URL }> {
  const dispatcher = isLoopback(first) ? new Agent() : new EnvHttpProxyAgent({ proxyTunnel: false });
  const request = {
    headers: { accept: 'application/json, application/yaml, */*;q=0.5', ...headers },
    signal: AbortSignal.timeout(limits.importFetchMsMax),
  };
  try {
    for (let url = first, redirects = 0; redirects <= limits.importRedirectsMax; redirects++) {
      const response = await guardedFetch(dispatcher, url, request, limits.importBytesMax);
      if (response.ok) {
        const text = decodeText(new Uint8Array(await response.arrayBuffer()), shownUrl(url));
        if (!text.ok) throw new CliError(text.error.message, exitCodes.usage);
        return { text: text.value, url };
      }
      const { status } = response;
      const location = status < 400 && response.headers.get('location');
      const next = location && URL.parse(location, url.href);
      const hint = status === 401 || status === 403 ? '. Give its credentials with --header' : '';
      if (!next) throw new Error(`it answered ${status}${hint}`);
      if (!staysOnSite(url, next))
        throw new Error(
          `it redirects to another site, ${shownUrl(next)}. If you trust that, import from there`,
        );
      url = next;
    }
    throw new Error(`it redirects more than ${limits.importRedirectsMax} times`);
  } catch (error) {
    if (error instanceof CliError) throw error;
    const cause = request.signal.aborted
      ? `it took more than ${limits.importFetchMsMax / 1000} s`
      : causeOf(error);
    throw new CliError(`Cannot fetch ${shownUrl(first)}: ${cause}.`);
  } finally {
    await dispatcher.destroy();
  }
}

function causeOf(error: unknown): string {
  if (error instanceof Error && error.cause) return causeOf(error.cause);
  return codeOf(error) === 'REPLY_TOO_LARGE'
    ? `it is larger than ${formatBytes(limits.importBytesMax)}`
    : messageOf(error);
}
