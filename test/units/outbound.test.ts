import { request } from 'undici';
import { addressPolicy, Network } from '#connectors';
import { readSettings } from '#platform';
import { Upstream } from '../support/upstream.js';

// Strings only: nothing here connects to these.
test.each([
  ['169.254.169.254', false],
  ['169.254.0.1', false],
  ['::ffff:169.254.169.254', false],
  ['::ffff:a9fe:a9fe', false],
  ['64:ff9b::a9fe:a9fe', false],
  ['fe80::1%eth0', false],
  ['fd00:ec2::254', false],
  ['100.100.100.200', false],
  ['10.9.1.1', false],
  ['not an address', false],
  ['10.8.1.1', true],
  ['127.0.0.1', true],
  ['::1', true],
  ['fd12::1', true],
  ['203.0.113.7', true],
])('the policy on %s', (address, allowed) => {
  expect(addressPolicy(['10.9.0.0/16'])(address)).toBe(allowed);
});

test('the unspecified address counts as loopback, where a connection to it goes', () => {
  expect(['0.0.0.0', '::'].map(addressPolicy(['127.0.0.0/8', '::1/128']))).toEqual([false, false]);
});

test('a name is checked by what it resolves to, as the connection is made', async () => {
  const upstream = await Upstream.start();
  const url = upstream.url.replace('127.0.0.1', 'localhost');
  const [strict, open] = ['127.0.0.0/8 ::1/128', ''].map((ranges) =>
    new Network(readSettings({ TOOLGATE_DENY_RANGES: ranges })).dispatcherFor({}),
  );
  await expect(request(url, { dispatcher: strict })).rejects.toMatchObject({ code: 'ADDRESS_DENIED' });
  expect(upstream.requests).toEqual([]);
  expect((await request(url, { dispatcher: open })).statusCode).toBe(200);
  await Promise.all([strict.destroy(), open.destroy(), upstream.close()]);
});
