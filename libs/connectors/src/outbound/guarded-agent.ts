import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { Agent, buildConnector, type Dispatcher } from 'undici';
import { limits } from '#kernel';

export type { Dispatcher };

const denied = (): Error =>
  Object.assign(new Error('The outbound policy denies this address.'), { code: 'ADDRESS_DENIED' });

type Allows = (address: string) => boolean;

/** Checks each address as it connects to it, so a name cannot resolve differently later. */
export function guardedConnector(allows: Allows, timeout: number): buildConnector.connector {
  const guardedLookup: LookupFunction = (hostname, options, callback) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      const addresses = error ? [] : found.filter(({ address }) => allows(address));
      const [first] = addresses;
      if (!first) callback(error ?? denied(), []);
      else if (options.all) callback(null, addresses);
      else callback(null, first.address, first.family);
    });
  };
  const connect = buildConnector({ lookup: guardedLookup, timeout });
  return (options, callback) => {
    // Node does not look up a literal address.
    if (isIP(options.hostname) && !allows(options.hostname)) queueMicrotask(() => callback(denied(), null));
    else connect(options, callback);
  };
}

/** Connection pools with no time limits of their own, since each call has its deadline. */
export const guardedAgent = (allows: Allows): Dispatcher =>
  new Agent({
    headersTimeout: 0,
    bodyTimeout: 0,
    // For an upstream that sends no Keep-Alive header. A write sent just as it closes the connection would end as unknown.
    keepAliveTimeout: limits.upstreamIdleMsMax,
    connect: guardedConnector(allows, limits.connectMsMax),
  });
