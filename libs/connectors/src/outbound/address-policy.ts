import ipaddr from 'ipaddr.js';

const alwaysDenied = [
  // Link-local, where most clouds serve instance credentials.
  '169.254.0.0/16',
  'fe80::/10',
  // Metadata services elsewhere: AWS and Google over IPv6, Alibaba, Azure, Oracle.
  'fd00:ec2::/32',
  'fd20:ce::254/128',
  '100.100.100.200/32',
  '168.63.129.16/32',
  '192.0.0.192/32',
];

const nat64 = ipaddr.parseCIDR('64:ff9b::/96');

export type Allows = (address: string) => boolean;

/** Private and loopback addresses are allowed, since internal tools live there. */
export function addressPolicy(extraRanges: readonly string[]): Allows {
  const denied = [...alwaysDenied, ...extraRanges].map((range) => ipaddr.parseCIDR(range));
  return (address) => {
    if (!ipaddr.isValid(address)) return false;
    return !destinationsOf(address).some((to) =>
      denied.some((range) => to.kind() === range[0].kind() && to.match(range)),
    );
  };
}

/** Every address that a connection to `address` can end up at. */
function destinationsOf(address: string): (ipaddr.IPv4 | ipaddr.IPv6)[] {
  const plain = ipaddr.process(address);
  const all = [ipaddr.parse(address), plain];
  if (plain.range() === 'unspecified') all.push(ipaddr.parse(plain.kind() === 'ipv4' ? '127.0.0.1' : '::1'));
  if (plain.kind() === 'ipv6' && plain.match(nat64))
    all.push(ipaddr.fromByteArray(plain.toByteArray().slice(12)));
  return all;
}
