import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import type { SecureContext } from 'node:tls';
import { buildConnector } from 'undici';
import { limits } from '#kernel';
import type { Allows } from './address-policy.js';
import { addressDenied } from './breakage.js';

export type Connect = buildConnector.connector;

/** Checks each address as it connects to it, so a name cannot resolve differently later. */
export function connectDirectly(allows: Allows, secureContext?: SecureContext): Connect {
  const guardedLookup: LookupFunction = (hostname, options, callback) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      const addresses = error ? [] : found.filter(({ address }) => allows(address));
      const [first] = addresses;
      if (!first) callback(error ?? addressDenied(), []);
      else if (options.all) callback(null, addresses);
      else callback(null, first.address, first.family);
    });
  };
  const connect = buildConnector({ lookup: guardedLookup, timeout: limits.connectMsMax, secureContext });
  return (options, callback) => {
    // Node does not look up a literal address.
    if (isIP(options.hostname) && !allows(options.hostname))
      queueMicrotask(() => callback(addressDenied(), null));
    else connect(options, callback);
  };
}

/** What undici's connectors take, for a connection that no request of its own asks for. */
export const endpointOf = ({ host, hostname, protocol, port }: URL): buildConnector.Options => ({
  host,
  hostname: hostname.replace(/^\[|\]$/g, ''),
  protocol,
  port,
});
