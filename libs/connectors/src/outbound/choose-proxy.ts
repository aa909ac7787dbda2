import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import type { Settings } from '#platform';

export const bareHost = ({ hostname }: URL): string => hostname.replace(/^\[|\]$|\.$/g, '');

export const portOf = ({ port, protocol }: URL): string => port || (protocol === 'https:' ? '443' : '80');

/** The proxy for a request to `url`, if any. An upstream's own choice holds for every address, loopback too. */
export function chooseProxy(
  url: URL,
  proxies: Settings['proxies'],
  own?: string | false,
): string | undefined {
  if (own !== undefined) return own || undefined;
  if (isThisMachine(bareHost(url)) || proxies.except.some((entry) => isExcepted(url, entry)))
    return undefined;
  return url.protocol === 'https:' ? proxies.https : proxies.http;
}

const isThisMachine = (host: string): boolean =>
  ipaddr.isValid(host)
    ? ['loopback', 'unspecified'].includes(ipaddr.process(host).range())
    : /(^|\.)localhost$/.test(host);

/** An entry of NO_PROXY: `*`, a range, or an address or a domain with or without a port. Names are not looked up. */
function isExcepted(url: URL, entry: string): boolean {
  if (entry === '*') return true;
  const host = bareHost(url);
  const address = ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== portOf(url)) return false;
  const bare = name.replace(/^\*?\.|^\[|\]$|\.$/g, '');
  if (address) return ipaddr.isValid(bare) && String(ipaddr.process(bare)) === String(address);
  return `.${host}`.endsWith(`.${domainToASCII(bare)}`);
}
