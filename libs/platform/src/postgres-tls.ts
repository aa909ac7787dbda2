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
import { parameterOf, postgresUrlOf, tlsVariables } from './postgres-url.js';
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

type Parameter = keyof typeof tlsVariables;

/** In ~/.postgresql. */
const defaultFiles = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
} as const;

/** libpq's parameters, with its defaults filled in. Each file exists, and has an absolute path. */
export type PostgresTls = Partial<Record<Parameter, string>> & { sslmode: SslMode };

/** Other ways to write a mode, which libpq or pg reads. */
const aliases: Readonly<Record<string, SslMode>> = {
  'ssl=true': 'require',
  'ssl=1': 'require',
  'ssl=no-verify': 'require',
  'ssl=false': 'disable',
  'ssl=0': 'disable',
  'requiressl=1': 'require',
  'requiressl=0': 'prefer',
  'sslmode=no-verify': 'require',
};

const versions = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

/** The last one counts, but `ssl` and `requiressl` never weaken the one before. */
function modeIn({ searchParams }: URL): string | undefined {
  let mode: string | undefined;
  for (const [name, value] of searchParams) {
    if (name !== 'sslmode' && name !== 'ssl' && name !== 'requiressl') continue;
    const named = aliases[`${name}=${value}`] ?? value;
    if (name !== 'sslmode' && !isMode(named))
      throw new OperatorError(`${name} is ${value || 'empty'}, and must be 1 or 0`);
    const order = Object.keys(triesOf);
    if (name === 'sslmode' || order.indexOf(named) > order.indexOf(mode ?? '')) mode = named;
  }
  return mode;
}

/** Reads the TLS settings as psql does. pg reads most of them in another way, or not at all. */
export function readPostgresTls(text: string, env: NodeJS.ProcessEnv): PostgresTls {
  const url = postgresUrlOf(text);
  const given: Partial<Record<Parameter, string>> = Object.fromEntries(
    Object.entries(tlsVariables).map(([name, variable]) => [
      name,
      (parameterOf(url, name) ?? env[variable]) || undefined,
    ]),
  );
  const unnamed =
    given.sslrootcert === 'system' ? 'verify-full' : env.PGREQUIRESSL?.startsWith('1') ? 'require' : 'prefer';
  const sslmode = modeIn(url) ?? aliases[`sslmode=${given.sslmode}`] ?? given.sslmode ?? unnamed;
  if (!isMode(sslmode))
    throw new OperatorError(
      `sslmode is ${sslmode || 'empty'}, and must be one of ${Object.keys(triesOf).join(', ')}`,
    );
  const isSocket = /^(\/|%2f)/i.test(parameterOf(url, 'host') || url.hostname || env.PGHOST || '');
  if (sslmode === 'disable' || isSocket) return { sslmode: 'disable' };

  const tls = { ...given, sslmode };
  for (const [name, file] of Object.entries(defaultFiles) as [keyof typeof defaultFiles, string][]) {
    if (name === 'sslrootcert' && given[name] === 'system') continue;
    const path = resolve(given[name] ?? join(env.HOME ?? homedir(), '.postgresql', file));
    tls[name] = existsSync(path) ? path : undefined;
    // psql goes on without it, so a misspelt path would turn verification off.
    if (given[name] && !tls[name]) throw new OperatorError(`${name} names ${path}, which does not exist`);
  }
  for (const name of ['ssl_min_protocol_version', 'ssl_max_protocol_version'] as const) {
    tls[name] = versions.find((version) => version.toLowerCase() === given[name]?.toLowerCase());
    if (given[name] && !tls[name]) throw new OperatorError(`${name} must be one of ${versions.join(', ')}`);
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
