import fc from 'fast-check';
import { chooseProxy } from '#connectors';
import { readSettings } from '#platform';
import { holds } from '../support/properties.js';

const both = { HTTP_PROXY: 'http://plain:1', HTTPS_PROXY: 'http://secure:2' };
const choose = (url: string, env: object = both, own?: string | false) =>
  chooseProxy(new URL(url), readSettings({ ...env }).proxies, own);

test("the URL's scheme picks the variable, which is read as curl reads it", () => {
  expect([choose('http://erp.example'), choose('https://erp.example')]).toEqual(Object.values(both));
  expect(choose('https://erp.example', { HTTP_PROXY: 'http://plain:1' })).toBeUndefined();
  expect(choose('https://erp.example', { ...both, https_proxy: ' lower:3 ' })).toBe('http://lower:3');
  expect(choose('https://erp.example', { ...both, https_proxy: '' })).toBe(both.HTTPS_PROXY);
  expect(() => readSettings({ HTTPS_PROXY: 'socks5://ann:sesame@proxy:1080' })).toThrow(
    /^HTTPS_PROXY must be an http:\/\/ or https:\/\/ proxy, or empty$/,
  );
});

test.each([
  'localhost',
  'LOCALHOST.',
  'app.localhost',
  '127.9.0.1',
  '0x7f.1',
  '[::1]',
  '[::ffff:127.0.0.1]',
  '0.0.0.0',
])('%s is proxied only where its upstream says so', (host) => {
  expect(choose(`https://${host}:8`)).toBeUndefined();
  expect(choose(`https://${host}:8`, { NO_PROXY: '*' }, 'http://own:4')).toBe('http://own:4');
});

test.each([
  ['*', 'https://erp.example', true],
  ['a.example, ERP.example', 'https://erp.example./x', true],
  ['example', 'https://erp.example', true],
  ['.example', 'https://erp.example', true],
  ['*.example', 'https://a.b.example', true],
  ['rp.example', 'https://erp.example', false],
  ['erp.example:443', 'https://erp.example', true],
  ['erp.example:8443', 'https://erp.example', false],
  ['公司.example', 'https://erp.公司.example', true],
  ['10.0.0.0/8', 'https://10.2.3.4', true],
  ['10.0.0.0/8', 'https://11.2.3.4', false],
  ['10.0.0.0/8,<local>,.', 'https://erp.example', false],
  ['3.4', 'https://10.2.3.4', false],
  ['10.2.3.4:80', 'http://10.2.3.4', true],
  ['fd12::1', 'https://[fd12:0::1]:8', true],
  ['[fd12::1]:8', 'https://[fd12::1]:8', true],
  ['fd12::/16', 'https://[fd12::1]', true],
  ['fd12::/16', 'https://10.2.3.4', false],
])('NO_PROXY=%s and %s: direct is %s', (NO_PROXY, url, isDirect) => {
  expect(choose(url, { ...both, NO_PROXY }) === undefined).toBe(isDirect);
});

test('a domain in NO_PROXY covers itself and what is below it, and nothing that only ends alike', () => {
  const label = fc.stringMatching(/^[a-k]{1,6}$/);
  holds(
    fc.property(label, label, (before, name) => {
      const env = { ...both, no_proxy: `${name}.example` };
      expect(choose(`https://${before}.${name}.example`, env)).toBeUndefined();
      expect(choose(`https://${before}${name}.example`, env)).toBe(both.HTTPS_PROXY);
      expect(choose(`https://${name}.example.${before}`, env)).toBe(both.HTTPS_PROXY);
      expect(choose(`https://${before}.example`, env, false)).toBeUndefined();
    }),
  );
});
