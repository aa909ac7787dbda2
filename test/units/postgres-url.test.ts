import fc from 'fast-check';
import pg from 'pg';
import { readPostgresAuth } from '../../libs/platform/src/postgres-auth.js';
import { readPostgresTls } from '../../libs/platform/src/postgres-tls.js';
import { checkPostgresUrl, loginOf } from '../../libs/platform/src/postgres-url.js';
import { holds } from '../support/properties.js';

function read(rest: string, env = {}) {
  const url = checkPostgresUrl(`postgres://${rest}`, env);
  return { ...readPostgresTls(url, { HOME: '/no/such/home', ...env }), ...readPostgresAuth(url, env) };
}

test.each([
  ['db/x?sslMode=verify-full', {}, 'unknown parameter "sslMode"'],
  ['db/x?ssl_mode=require', {}, 'unknown parameter "ssl_mode"'],
  ['db/x?slmode=require', {}, 'unknown parameter "slmode"'],
  ['db/x?a=1&amp;sslmode=require', {}, 'unknown parameter "amp;sslmode"'],
  ['db/x?sslaccept=strict', {}, 'unknown parameter "sslaccept"'],
  ['db/x?schema=public?sslmode=require', {}, 'Separate them with &'],
  ['db/x?sslmode=', { PGSSLMODE: 'verify-full' }, 'sslmode is empty'],
  ['db/x?ssl=', { PGSSLMODE: 'verify-full' }, 'ssl is empty'],
  ['db/x?requiressl=yes', {}, 'requiressl is yes'],
  ['db/x?service=prod', {}, 'service=prod, which is not supported'],
  ['db/x', { PGSERVICE: 'prod' }, 'PGSERVICE=prod, which is not supported'],
  ['db/x?gssencmode=require', {}, 'gssencmode=require'],
  ['db/x', { PGSSLCRLDIR: '/lists' }, 'PGSSLCRLDIR'],
  ['db/x?passfile=/secrets/pgpass', {}, 'Name the file in PGPASSFILE'],
  ['db/x?target_session_attrs=standby', {}, 'target_session_attrs=standby, which is not supported'],
  ['db/x', { PGTARGETSESSIONATTRS: 'read-only' }, 'PGTARGETSESSIONATTRS=read-only'],
  ['db/x?replication=database', {}, 'replication=database'],
  ['db/x?port=54x', {}, 'port that is not a number'],
  ['db/x?dbname=y', {}, 'Name the database in the path'],
  ['db/x?channel_binding=', {}, 'channel_binding must be'],
  ['db/x?require_auth=md5,!none', {}, 'require_auth must list'],
  ['db/x?ssl_min_protocol_version=1.2', {}, 'must be one of TLSv1,'],
  ['u:p@h1:5432,h2:5432/x', {}, 'several hosts'],
  ['h1,h2/x', {}, 'several hosts'],
  ['[::1]:1,[::2]:2/x', {}, 'several hosts'],
  ['/x?host=h1,h2', {}, 'several hosts'],
  ['u:p/q@db/x', {}, 'special characters in its password'],
  ['u:p#q@db/x', {}, 'special characters in its password'],
])('%s with %j is refused: %s', (rest, env, cause) => {
  expect(() => read(rest, env)).toThrow(cause);
});

test.each([
  ['db/x?requiressl=1', { sslmode: 'require' }],
  ['db/x?sslmode=disable&ssl=true', { sslmode: 'require' }],
  ['db/x?sslmode=verify-full&requiressl=0', { sslmode: 'verify-full' }],
  ['db/x?sslpassword=a+b#c&sslmode=require', { sslpassword: 'a+b#c', sslmode: 'require' }],
  ['db/x?ssl_min_protocol_version=tlsv1.2', { ssl_min_protocol_version: 'TLSv1.2' }],
  ['db/x?sslmode=require&channel_binding=require', { channelBinding: 'require' }],
  ['db/x?schema=public&connection_limit=5&pgbouncer=true&gssencmode=disable', { sslmode: 'prefer' }],
])('%s means %j', (rest, settings) => {
  expect(read(rest)).toMatchObject(settings);
});

test.each([
  [
    'u%40x:p%23%3F@[::1]:5433/a%2Fb%23',
    { user: 'u@x', password: 'p#?', host: '::1', port: 5433, database: 'a/b#' },
  ],
  ['%2Frun%2Fp%3Aq/x?user=u&password=a%2541+b', { host: '/run/p:q', user: 'u', password: 'a%41+b' }],
  ['u:100%@db/a%20b?dbname=a%20b&target_session_attrs=read-write', { password: '100%', database: 'a b' }],
])('%s logs in with %j', (rest, login) => {
  expect(loginOf(checkPostgresUrl(`postgres://${rest}`, {}))).toMatchObject(login);
});

test('a URL without a host keeps its user, password and port', () => {
  holds(
    fc.property(fc.string({ minLength: 1 }), (password) => {
      const written = encodeURIComponent(password).replace(/%2B|%26|%3D|%3A/g, decodeURIComponent);
      const client = new pg.Client(
        loginOf(checkPostgresUrl(`postgres://u:${written}@:5433/db?host=/socket/dir`, {})),
      );
      expect([client.user, client.password, client.host, client.port, client.database]).toEqual([
        'u',
        password,
        '/socket/dir',
        5433,
        'db',
      ]);
    }),
  );
});
