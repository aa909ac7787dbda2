import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import {
  checkServerIdentity,
  createSecureContext,
  type ConnectionOptions,
  type PeerCertificate,
  type SecureContext,
  type SecureContextOptions,
  type SecureVersion,
} from 'node:tls';
import { messageOf, OperatorError } from '#kernel';
import { trustedCas } from './trusted-cas.js';

/** Whether each mode uses TLS: at its first try, and at its second if Postgres refuses the first. */
export const triesOf = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
} as const;

type SslMode = keyof typeof triesOf;

/** libpq's parameters, each with the variable that it falls back on. */
const variables = {
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcrl: 'PGSSLCRL',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslpassword: '',
  sslnegotiation: 'PGSSLNEGOTIATION',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
} as const;

type Parameter = keyof typeof variables;

/** In ~/.postgresql. */
const defaultFiles = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
} as const;

/** libpq's parameters, with its defaults filled in. Each file exists, and has an absolute path. */
export type PostgresTls = Partial<Record<Parameter, string>> & { sslmode: SslMode };

/** The values of `ssl`, which libpq or pg reads where there is no `sslmode`. */
const modeOfSsl: Readonly<Record<string, SslMode>> = {
  true: 'require',
  1: 'require',
  'no-verify': 'require',
  false: 'disable',
  0: 'disable',
};

/** Reads the TLS settings as psql does. pg reads most of them in another way, or not at all. */
export function readPostgresTls(url: string, env: NodeJS.ProcessEnv): PostgresTls {
  const { searchParams, hostname } = new URL(url);
  const inUrl = (name: string): string | undefined => searchParams.getAll(name).at(-1);
  const given: Partial<Record<Parameter, string>> = Object.fromEntries(
    Object.entries(variables).map(([name, variable]) => [name, (inUrl(name) ?? env[variable]) || undefined]),
  );
  const ssl = inUrl('ssl');
  const named = inUrl('sslmode') ?? (ssl && (modeOfSsl[ssl] ?? ssl)) ?? given.sslmode;
  const unnamed =
    given.sslrootcert === 'system' ? 'verify-full' : env.PGREQUIRESSL === '1' ? 'require' : 'prefer';
  const sslmode = named === 'no-verify' ? 'require' : named || unnamed;
  if (!isMode(sslmode))
    throw new OperatorError(`sslmode is ${sslmode}, and must be one of ${Object.keys(triesOf).join(', ')}`);
  const isSocket = /^(\/|%2f)/i.test(inUrl('host') || hostname || env.PGHOST || '');
  if (sslmode === 'disable' || isSocket) return { sslmode: 'disable' };

  const tls = { ...given, sslmode };
  for (const [name, file] of Object.entries(defaultFiles) as [keyof typeof defaultFiles, string][]) {
    if (name === 'sslrootcert' && given[name] === 'system') continue;
    const path = resolve(given[name] ?? join(env.HOME ?? homedir(), '.postgresql', file));
    tls[name] = existsSync(path) ? path : undefined;
    // psql goes on without it, so a misspelt path would turn verification off.
    if (given[name] && !tls[name]) throw new OperatorError(`${name} names ${path}, which does not exist`);
  }
  if (sslmode === 'verify-full') tls.sslrootcert ??= 'system';
  const fault = faultIn(tls);
  if (fault) throw new OperatorError(fault);
  return tls;
}

const isMode = (name: string): name is SslMode => Object.hasOwn(triesOf, name);

function faultIn({ sslmode, sslrootcert, sslcert, sslkey, sslnegotiation }: PostgresTls): string | undefined {
  if (sslrootcert === 'system' && sslmode !== 'verify-full')
    return 'sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from a public CA';
  if (sslmode === 'verify-ca' && !sslrootcert) return "sslmode=verify-ca needs the CA's file in sslrootcert";
  if (sslcert && !sslkey) return "sslcert needs the certificate's key in sslkey";
  if (sslnegotiation && sslnegotiation !== 'postgres' && sslnegotiation !== 'direct')
    return 'sslnegotiation must be postgres or direct';
  if (sslnegotiation === 'direct' && triesOf[sslmode].length > 1)
    return 'sslnegotiation=direct needs sslmode=require or stricter';
  return undefined;
}

/** The URL without what `readPostgresTls` reads, and without the parameters in `others`. */
export function withoutTls(url: string, ...others: string[]): string {
  const names = [...Object.keys(variables), 'ssl', 'uselibpqcompat', ...others];
  // URLSearchParams would write a space as +, which libpq does not read as one.
  const pairs = new URL(url).search.slice(1).split('&');
  const kept = pairs.filter((pair) => !names.some((name) => new URLSearchParams(pair).has(name)));
  return Object.assign(new URL(url), { search: kept.join('&') }).href;
}

/** Reads the files again, so that a new connection has a renewed certificate. */
export function tlsOptionsOf(tls: PostgresTls, env: NodeJS.ProcessEnv): ConnectionOptions {
  const read = (file?: string): string | undefined => file && readFileSync(file, 'utf8');
  return {
    secureContext: contextOf({
      ca: tls.sslrootcert === 'system' ? trustedCas(env) : read(tls.sslrootcert),
      crl: read(tls.sslcrl)?.match(/-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g) ?? undefined,
      cert: read(tls.sslcert),
      key: tls.sslcert && read(tls.sslkey),
      passphrase: tls.sslpassword,
      minVersion: tls.ssl_min_protocol_version as SecureVersion | undefined,
      maxVersion: tls.ssl_max_protocol_version as SecureVersion | undefined,
    }),
    // In every mode, the certificate is verified if there is a CA to verify it with.
    rejectUnauthorized: tls.sslrootcert !== undefined,
    checkServerIdentity: tls.sslmode === 'verify-full' ? checkName : () => undefined,
  };
}

let last: { readonly key: string; readonly context: SecureContext } | undefined;

/** Keeps the last one, since loading the system's CAs would block the process at every connection. */
function contextOf(options: SecureContextOptions): SecureContext {
  const key = JSON.stringify(options);
  try {
    if (last?.key !== key) last = { key, context: createSecureContext(options) };
    return last.context;
  } catch (error) {
    throw new OperatorError(`sslcert, sslkey or another TLS setting cannot be used: ${messageOf(error)}`);
  }
}

/** Unlike Node, libpq also finds an IP address among the DNS names, or in the common name where no address is listed. */
function checkName(host: string, certificate: PeerCertificate): Error | undefined {
  const names = certificate.subjectaltname?.split(', ') ?? [];
  const listsAddresses = names.some((name) => name.startsWith('IP Address:'));
  const isNamed = names.includes(`DNS:${host}`) || (!listsAddresses && certificate.subject.CN === host);
  return isIP(host) && isNamed ? undefined : checkServerIdentity(host, certificate);
}
