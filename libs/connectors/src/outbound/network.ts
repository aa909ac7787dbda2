import { createSecureContext, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { Agent, Pool, type Dispatcher } from 'undici';
import { codeOf, limits } from '#kernel';
import { trustedCas, type Settings } from '#platform';
import { say } from '../sentences.js';
import { addressPolicy, type Allows } from './address-policy.js';
import { awaitingAcceptance } from './await-acceptance.js';
import { OutboundError } from './breakage.js';
import { chooseProxy } from './choose-proxy.js';
import { connectDirectly, type Connect } from './connect-directly.js';
import { connectThroughProxy, proxyLogin } from './connect-through-proxy.js';
import type { HeaderMap } from './headers.js';
import { SecretFiles } from './secret-files.js';

/** How a server is reached. Requests share a connection only where all of this is the same. */
export interface Route {
  readonly proxy?: string | false;
  readonly ca?: string;
  /** `ca` is trusted besides the usual CAs, and not in their place. */
  readonly addsCa?: boolean;
  readonly cert?: string;
  readonly key?: string;
}

type NetworkSettings = Pick<Settings, 'denyRanges' | 'proxies' | 'secretsDir'>;

// No time limits of their own, since each call has its deadline.
const poolOptions = {
  headersTimeout: 0,
  bodyTimeout: 0,
  // For an upstream that sends no Keep-Alive header. A write sent just as it closes the connection would end as unknown.
  keepAliveTimeout: limits.upstreamIdleMsMax,
};

/** Every outbound request of a process leaves through here, under the address policy. */
export class Network {
  readonly files: SecretFiles;
  readonly #allows: Allows;
  /** One that is dropped needs no closing: its idle connections end by themselves. */
  readonly #agents = new LRUCache<string, Dispatcher>({ max: 1000 });

  constructor(private readonly settings: NetworkSettings) {
    this.files = new SecretFiles(settings.secretsDir);
    this.#allows = addressPolicy(settings.denyRanges);
  }

  /** Throws an OutboundError where the route's certificates cannot be used. */
  dispatcherFor(route: Route): Dispatcher {
    const key = JSON.stringify(route);
    let agent = this.#agents.get(key);
    if (!agent) {
      const context = this.secureContextOf(route);
      agent = new Agent({ factory: (origin) => this.newPool(new URL(origin), route, context) });
      this.#agents.set(key, agent);
    }
    return agent;
  }

  /** For the identity provider and the webhook. Their certificates, if any, are in the secrets folder of their host. */
  routeToService(url: string | URL): Route {
    const { host } = new URL(url);
    const [ca, cert, key] = ['ca.pem', 'cert.pem', 'key.pem'].map((name) => this.files.find([host], name));
    return { ca, cert, key };
  }

  proxyFor(url: URL, route: Route): URL | undefined {
    const proxy = chooseProxy(url, this.settings.proxies, route.proxy);
    return proxy === undefined ? undefined : new URL(proxy);
  }

  connectorFor(target: URL, route: Route, context = this.secureContextOf(route)): Connect {
    const url = this.proxyFor(target, route);
    if (!url) return awaitingAcceptance(connectDirectly(this.#allows, context));
    // The operator's own proxy may lie in a range that upstreams must not reach.
    const connect = connectDirectly(route.proxy ? this.#allows : () => true);
    return awaitingAcceptance(connectThroughProxy(target, { url, connect }, this.#allows, context));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.destroy()));
  }

  private newPool(target: URL, route: Route, context?: SecureContext): Dispatcher {
    const pool = new Pool(target.origin, {
      ...poolOptions,
      connect: this.connectorFor(target, route, context),
    });
    const proxy = target.protocol === 'http:' && this.proxyFor(target, route);
    if (!proxy) return pool;
    const login = proxyLogin(proxy);
    return pool.compose(
      (dispatch) => (request, handler) =>
        dispatch(
          {
            ...request,
            // tinyproxy closes after each answer without saying so, and a write sent just then would end as unknown.
            reset: true,
            path: target.origin + request.path,
            headers: { ...(request.headers as HeaderMap), ...login },
          },
          handler,
        ),
    );
  }

  private secureContextOf({ ca, addsCa, cert, key }: Route): SecureContext | undefined {
    if (!ca && !cert && !key) return undefined;
    if (!cert !== !key) throw new OutboundError(say('client_certificate_incomplete'));
    if (ca && !ca.includes('-----BEGIN CERTIFICATE-----')) throw new OutboundError(say('ca_file_unusable'));
    if (key?.includes('ENCRYPTED')) throw new OutboundError(say('key_file_has_passphrase'));
    try {
      // As in curl, an intermediate CA can be the one that is trusted.
      return createSecureContext({
        allowPartialTrustChain: ca !== undefined,
        ca: ca && addsCa ? [ca, trustedCas(process.env)] : ca,
        cert,
        key,
      });
    } catch (error) {
      throw new OutboundError(say('client_certificate_unusable', { code: codeOf(error) ?? '' }));
    }
  }
}
