import type { Dispatcher } from 'undici';
import type { Secret, UpstreamEntry } from '#contracts';
import { limits } from '#kernel';
import { say } from '../sentences.js';
import { OutboundError } from './breakage.js';
import { proxyLogin } from './connect-through-proxy.js';
import { credentialsOf, outboundHeaders, type HeaderMap } from './headers.js';
import type { Identity } from './identity.js';
import type { Network, Route } from './network.js';
import { echoesOf, withQuery } from './query.js';

/** An upstream's entry with its secrets, as far as it says how to reach it. */
export type Access = Pick<UpstreamEntry, 'url' | 'headers' | 'query' | 'tls' | 'proxy' | 'oauth'>;

export interface UpstreamAccess extends Access {
  /** Set where the upstream is told who is calling. */
  readonly identity?: Identity;
}

/** What one request carries. */
export interface Presented {
  /** It has the upstream's proxy and certificates, and adds its query. */
  readonly dispatcher: Dispatcher;
  readonly route: Route;
  readonly headers: HeaderMap;
  /** Error pages, links and debug endpoints echo a request, and these must not come back out. */
  readonly secrets: readonly string[];
  /** To be called on a 401. Set where a new token could help. */
  readonly renew?: () => void;
}

const namesOf = (secrets: readonly (Secret | undefined)[]): string[] =>
  secrets.flatMap((secret) => (typeof secret === 'object' ? secret.secret : []));

const filesOfRequests = ({ headers = {}, query = {}, tls }: Access): string[] =>
  namesOf([...Object.values(headers), ...Object.values(query), tls?.cert, tls?.key]);

export const secretFilesOf = (access: Access): string[] =>
  [...new Set([...filesOfRequests(access), ...namesOf([access.oauth?.clientSecret])])].sort();

/** Reads an upstream's secrets, from files too. Its members throw an OutboundError where one cannot be used. */
export class AccessResolver {
  readonly #access: Access;
  readonly #folder: readonly string[];
  /** The files on which `#last` depends. */
  readonly #watched: readonly string[];
  #last?: { readonly texts: readonly (string | undefined)[]; readonly presented: Presented };

  constructor(access: Access) {
    this.#access = access;
    this.#folder = [new URL(access.url).host];
    this.#watched = secretFilesOf(access).length > 0 ? ['ca.pem', ...filesOfRequests(access)] : [];
  }

  forRequest(network: Network): Presented {
    const texts = this.#watched.map((name) => network.files.find(this.#folder, name));
    if (!this.#last?.texts.every((text, index) => text === texts[index]))
      this.#last = { texts, presented: this.resolve(network, texts[0]) };
    return this.#last.presented;
  }

  /**
   * An admin chooses the token URL, and must not get a file sent wherever they like. So on another host it takes files only
   * from the folder for that host, inside the upstream's.
   */
  forToken(network: Network, tokenUrl: string): { dispatcher: Dispatcher; clientSecret?: string } {
    const { host } = new URL(tokenUrl);
    const { tls, oauth } = this.#access;
    const isOwn = host === this.#folder[0];
    const folder = isOwn ? this.#folder : [...this.#folder, host];
    const [cert, key] = [tls?.cert, tls?.key].map((pem) =>
      typeof pem === 'object' ? network.files.find(folder, pem.secret) : pem,
    );
    const { route } = this.forRequest(network);
    const elsewhere = { ...route, addsCa: true, cert: key && cert, key: cert && key };
    return {
      dispatcher: network.dispatcherFor(isOwn ? route : elsewhere),
      clientSecret: textOf(network, folder, oauth?.clientSecret),
    };
  }

  private resolve(network: Network, folderCa?: string): Presented {
    const { url, proxy, tls } = this.#access;
    const fromFiles: string[] = [];
    const read = (secrets: Readonly<Record<string, Secret>> = {}, fits: RegExp): Record<string, string> =>
      Object.fromEntries(
        Object.entries(secrets).map(([name, secret]) => {
          if (typeof secret === 'string') return [name, secret];
          const text = network.files.read(this.#folder, secret.secret);
          if (!fits.test(text) || text.length > limits.headerValueCharsMax)
            throw new OutboundError(say('secret_file_not_one_line', { name: secret.secret }));
          fromFiles.push(text.trim());
          return [name, (secret.prefix ?? '') + text];
        }),
      );
    const headers = read(this.#access.headers, /^[\t -~]*$/);
    const query = read(this.#access.query, /^\P{Cc}*$/u);
    const [cert, key] = [tls?.cert, tls?.key].map((pem) => textOf(network, this.#folder, pem));
    const route = { proxy, ca: tls?.ca ?? folderCa, cert, key };
    const via = network.proxyFor(new URL(url), route);
    const secrets = [
      ...credentialsOf({ ...headers, ...(via && proxyLogin(via)) }),
      ...echoesOf(query),
      ...fromFiles.filter((text) => text.length >= 8),
    ];
    return {
      dispatcher: withQuery(network.dispatcherFor(route), query),
      route,
      headers: outboundHeaders(headers),
      secrets: [...new Set(secrets)],
    };
  }
}

const textOf = ({ files }: Network, folder: readonly string[], secret?: Secret): string | undefined =>
  typeof secret === 'object' ? (secret.prefix ?? '') + files.read(folder, secret.secret) : secret;
