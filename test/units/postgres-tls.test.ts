import fc from 'fast-check';
import { readPostgresTls } from '../../libs/platform/src/postgres-tls.js';
import { loginOf } from '../../libs/platform/src/postgres-url.js';
import { holds } from '../support/properties.js';

const read = (rest: string, env = {}) =>
  readPostgresTls(`postgres://${rest}`, { HOME: '/no/such/home', ...env });

test.each([
  ['db/x', {}, 'prefer'],
  ['db/x', { PGSSLMODE: 'require' }, 'require'],
  ['db/x', { PGSSLMODE: '' }, 'prefer'],
  ['db/x', { PGREQUIRESSL: '1' }, 'require'],
  ['db/x?sslmode=allow', { PGSSLMODE: 'require' }, 'allow'],
  ['db/x?sslmode=allow&sslmode=require', {}, 'require'],
  ['db/x?sslrootcert=system', {}, 'verify-full'],
  ['db/x?sslmode=no-verify', {}, 'require'],
  ['db/x?ssl=0', { PGSSLMODE: 'require' }, 'disable'],
  ['db/x?sslmode=disable&sslrootcert=/no/such.crt', {}, 'disable'],
  ['%2Frun%2Fpostgresql/x?sslmode=require', {}, 'disable'],
  ['db/x?host=/run/postgresql', { PGSSLMODE: 'verify-full' }, 'disable'],
])('%s with %j has the mode %s', (rest, env, mode) => {
  expect(read(rest, env).sslmode).toBe(mode);
});

test("verify-full without a CA's file trusts the system's CAs", () => {
  expect(read('db/x?sslmode=verify-full')).toEqual({ sslmode: 'verify-full', sslrootcert: 'system' });
});

test("pg gets none of a URL's TLS settings, and the login's own exactly as they were written", () => {
  const tlsNames = ['sslmode', 'ssl', 'sslrootcert', 'sslpassword', '%73slkey', 'uselibpqcompat'];
  const pair = fc.tuple(fc.constantFrom(...tlsNames, 'options', 'application_name', 'sslsni'), fc.string());
  holds(
    fc.property(fc.array(pair), (pairs) => {
      const urlOf = (some: string[][]) =>
        new URL(
          `postgres://u:p%40@db/x?${some.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join('&')}`,
        ).href.replace(/\?$/, '');
      const { options, application_name: name } = Object.fromEntries(pairs);
      expect(loginOf(urlOf(pairs))).toEqual({
        host: 'db',
        user: 'u',
        password: 'p@',
        database: 'x',
        options: options || undefined,
        application_name: name || 'toolgate',
      });
    }),
  );
});
