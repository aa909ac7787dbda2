import { unescape } from 'node:querystring';
import type pg from 'pg';
import { OperatorError } from '#kernel';

/** libpq's TLS parameters that Toolgate honours, each with the variable that it falls back on. */
export const tlsVariables = {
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

const tlsNames = [...Object.keys(tlsVariables), 'ssl', 'requiressl', 'uselibpqcompat'];

/** libpq's parameters that Toolgate cannot honour. The values in `harmless` ask for nothing else than it does. */
const unsupported: Readonly<Record<string, { variable?: string; harmless?: string[]; advice: string }>> = {
  service: { variable: 'PGSERVICE', advice: "Put the service's settings in the URL" },
  hostaddr: { variable: 'PGHOSTADDR', advice: 'Name the server as the host' },
  gssencmode: { variable: 'PGGSSENCMODE', harmless: ['disable', 'prefer'], advice: 'Use sslmode' },
  requirepeer: { variable: 'PGREQUIREPEER', advice: "Protect the socket's folder instead" },
  sslcrldir: { variable: 'PGSSLCRLDIR', advice: 'Put the lists in one file, and name it in sslcrl' },
  sslcertmode: { variable: 'PGSSLCERTMODE', harmless: ['allow'], advice: 'Give sslcert or leave it out' },
  sslsni: { variable: 'PGSSLSNI', harmless: ['1'], advice: "The host's name is always sent" },
  passfile: { advice: 'Name the file in PGPASSFILE' },
  replication: { harmless: ['0', 'false', 'no', 'off'], advice: 'Leave it out' },
  target_session_attrs: {
    variable: 'PGTARGETSESSIONATTRS',
    harmless: ['any', 'read-write', 'primary', 'prefer-standby'],
    advice: 'Toolgate needs the primary',
  },
};

export const unsupportedVariables = Object.values(unsupported).flatMap(({ variable }) => variable ?? []);

const understood = [
  ...tlsNames,
  ...Object.keys(unsupported),
  'channel_binding',
  'require_auth',
  'sslcompression',
];

/** Other unknown parameters are ignored, since URLs are shared with programs that have their own, such as Prisma. */
const isAboutSecurity = (name: string, value: string): boolean =>
  /ssl|tls|cert|crypt|secur|verify|auth|channel|peer|gssenc|^service$/i.test(name) ||
  /^(require|verify.(ca|full))$/i.test(value);

const severalHosts = 'names several hosts, and Toolgate takes one. Give the address that follows the primary';

/** The URL, written so that `URL` reads in it what libpq reads. A refusal continues "DATABASE_URL …". */
export function postgresUrlOf(text: string): URL {
  const [, scheme, login = '', place = '', path = '', query = ''] =
    /^(postgres(?:ql)?):\/\/(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(?:\?(.*))?$/is.exec(text) ?? [];
  if (/^([^:,]*|\[[^\]]*\])(:\d+)?,/.test(place) && !(path + query).includes('@'))
    throw new OperatorError(severalHosts);
  // libpq has no fragments, and its + is no space.
  const pairs = [query.replace(/[+#]/g, encodeURIComponent)];
  // `URL` takes no user or port without a host, so they move to the query.
  const hasHost = !/^(:\d*)?$/.test(place);
  if (!hasHost) {
    const [user = '', ...password] = login.split(':');
    for (const [name, value] of Object.entries({ user, password: password.join(':'), port: place.slice(1) }))
      if (value) pairs.unshift(`${name}=${value.replace(/[+&]/g, encodeURIComponent)}`);
  }
  const url = scheme && URL.parse(`${scheme}://${hasHost ? `${login}@${place}` : ''}${path}`);
  if (!url)
    throw new OperatorError(
      'must be a postgres:// URL, with special characters in its password percent-encoded, and in its other parts too',
    );
  url.search = pairs.filter(Boolean).join('&');
  return url;
}

/** The last one counts. */
export const parameterOf = (url: URL, name: string): string | undefined =>
  url.searchParams.getAll(name).at(-1);

const databaseOf = (url: URL): string => unescape(url.pathname.slice(1));

/** Where to log in, and as whom. Given the URL itself, pg would take any parameter for an option of its own. */
export function loginOf(text: string): pg.ClientConfig {
  const url = postgresUrlOf(text);
  const given = (name: string, otherwise = ''): string | undefined =>
    parameterOf(url, name) || unescape(otherwise) || undefined;
  const port = given('port', url.port);
  return {
    host: given('host', url.hostname.replace(/^\[(.+)\]$/, '$1')),
    port: port ? Number(port) : undefined,
    user: given('user', url.username),
    password: given('password', url.password),
    database: databaseOf(url),
    options: given('options'),
    application_name: given('application_name', 'toolgate'),
  };
}

/** As `postgresUrlOf`, and refuses what would otherwise connect less safely than was asked, or to another database. */
export function checkPostgresUrl(text: string, env: NodeJS.ProcessEnv): string {
  const url = postgresUrlOf(text);
  for (const [name, value] of url.searchParams) {
    if (!understood.includes(name) && isAboutSecurity(name, value))
      throw new OperatorError(
        `has the unknown parameter "${name}", which looks like a security setting. Use psql's names, such as sslmode=verify-full`,
      );
    if (!name.endsWith('password') && /[?;,\s](\w*ssl\w*|channel_binding|require_auth)=/i.test(value))
      throw new OperatorError(`has a security setting inside the value of ${name}. Separate them with &`);
    if ((name === 'host' || name === 'port') && /^[^/].*,|,\//.test(value))
      throw new OperatorError(severalHosts);
    if (name === 'port' && !/^\d*$/.test(value)) throw new OperatorError('has a port that is not a number');
    if (name === 'dbname' && value !== databaseOf(url))
      throw new OperatorError('has dbname, which is not supported. Name the database in the path');
  }
  for (const [name, { variable, harmless, advice }] of Object.entries(unsupported)) {
    const inUrl = parameterOf(url, name);
    const value = inUrl ?? (variable && env[variable]);
    if (value && !harmless?.includes(value))
      throw new OperatorError(
        `cannot be used with ${inUrl ? name : variable}=${value}, which is not supported. ${advice}`,
      );
  }
  return url.href;
}
