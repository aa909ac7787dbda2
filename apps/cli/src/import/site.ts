import { describeBreakage, guardedFetch, Network } from '#connectors';
import { decodeText, limits } from '#kernel';
import { readSettings } from '#platform';
import { CliError, exitCodes } from '../exit.js';
import type { Credentials } from './read-access.js';

/** Without its query, which may hold a key. */
export const shownUrl = ({ origin, pathname }: URL): string => origin + pathname;

const mcpHint = (url: URL): string =>
  `For an MCP server, write: toolgate import NAME --from ${shownUrl(url)}`;

/** By its usual address, or by what such servers answer to a plain GET. */
const mayBeMcp = ({ pathname }: URL, status: number): boolean =>
  /\/(mcp|sse)\/?$/i.test(pathname) || [400, 405, 406].includes(status);

/** An upgrade to HTTPS stays on the same site. */
const staysOnSite = (from: URL, to: URL): boolean =>
  to.origin === from.origin || (to.protocol === 'https:' && to.host === from.host);

/** Fetches documents as the server would reach an upstream: under the address policy, and through the proxy. */
export class Site {
  private readonly network = new Network(readSettings(process.env));

  constructor(private readonly credentials: Credentials) {}

  /** Gives the text, and its address after any redirects, which are followed only within its site. */
  async fetch(first: URL): Promise<{ text: string; url: URL }> {
    const failure = (cause: string): CliError => new CliError(`Cannot fetch ${shownUrl(first)}: ${cause}.`);
    const signal = AbortSignal.timeout(limits.importFetchMsMax);
    for (let url = first, redirects = 0; redirects <= limits.importRedirectsMax; redirects++) {
      const { status, location, bytes } = await this.get(url, signal).catch((error: unknown) => {
        throw failure(
          signal.aborted
            ? `it took more than ${limits.importFetchMsMax / 1000} s`
            : describeBreakage(error).cause,
        );
      });
      if (!bytes) throw failure(`it is an event stream, and no document. ${mcpHint(first)}`);
      if (status < 300) {
        const text = decodeText(bytes, shownUrl(url));
        if (!text.ok) throw new CliError(text.error.message, exitCodes.usage);
        return { text: text.value, url };
      }
      const next = status < 400 && location && URL.parse(location, url.href);
      const hint = status === 401 || status === 403 ? '. Give its credentials with --header or --query' : '';
      if (!next)
        throw failure(`it answered ${status}${hint}${mayBeMcp(first, status) ? `. ${mcpHint(first)}` : ''}`);
      if (!staysOnSite(url, next))
        throw failure(
          `it redirects to another site, ${shownUrl(next)}. If you trust that, import from there`,
        );
      url = next;
    }
    throw failure(`it redirects more than ${limits.importRedirectsMax} times`);
  }

  close(): Promise<void> {
    return this.network.close();
  }

  /** Gives no bytes for an event stream, which would never end. */
  private async get(
    url: URL,
    signal: AbortSignal,
  ): Promise<{ status: number; location: string | null; bytes?: Uint8Array }> {
    const target = new URL(url);
    for (const [name, value] of Object.entries(this.credentials.query ?? {}))
      target.searchParams.set(name, value);
    const headers = { accept: 'application/json, application/yaml, */*;q=0.5', ...this.credentials.headers };
    const response = await guardedFetch(this.network, target, { headers, signal }, limits.importBytesMax);
    const isStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    if (isStream) await response.body?.cancel();
    const bytes = isStream ? undefined : new Uint8Array(await response.arrayBuffer());
    return { status: response.status, location: response.headers.get('location'), bytes };
  }
}
