import { jest } from '@jest/globals';
import fc from 'fast-check';
import { validate, version } from 'uuid';
import { newId, timeOfId } from '#kernel';
import { principalOf } from '../../libs/access/src/sso/map-claims.js';
import { hasArgument } from '../../libs/audit/src/search/has-argument.js';
import { hashesOfArguments, hashOfArgument } from '../../libs/audit/src/search/argument-values.js';
import { inertCell } from '../../libs/audit/src/search/export-formats.js';
import { Keyring } from '../../libs/platform/src/keyring.js';
import { anyJson, holds } from '../support/properties.js';

const wordsOf = (bytes: Buffer) =>
  Array.from({ length: bytes.length / 8 }, (_, n) => bytes.readBigInt64BE(8 * n));

test('the index of arguments never hides a call that matches', () => {
  const keyring = new Keyring('A'.repeat(43));
  const leavesOf = (value: any, path: string[], byIndex: boolean) =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).flatMap(([key, item]) =>
          leavesOf(item, Array.isArray(value) && !byIndex ? path : [...path, key], byIndex),
        )
      : [{ path: path.join('.'), value: String(value) }];
  const keys = fc.constantFrom('a', '0', 'a.b', '1.a', '名');
  holds(
    fc.property(fc.dictionary(keys, anyJson), fc.boolean(), (args, byIndex) => {
      const hashes = wordsOf(hashesOfArguments(keyring, args));
      return leavesOf(args, [], byIndex).every(
        (filter) =>
          hasArgument(args, filter) &&
          hashes.includes(hashOfArgument(keyring, filter)) &&
          !hasArgument(args, { ...filter, value: `${filter.value}\u{10FFFF}!` }),
      );
    }),
  );
});

test('the hashes of arguments stay as they are stored, depend on the key, and tell values and paths apart', () => {
  const [keyring, other] = ['A', 'B'].map((letter) => new Keyring(letter.repeat(43)));
  const args = { order: { id: '订单-1', lines: [{ price: 19.9 }] } };
  expect(hashesOfArguments(keyring, args).toString('hex')).toBe('4ef0b634140eefd4aacf3f61ba6a37ac');
  expect(hashesOfArguments(other, args)).not.toEqual(hashesOfArguments(keyring, args));
  const many = Array.from({ length: 200 }, (_, n) =>
    wordsOf(
      hashesOfArguments(keyring, {
        [`k${n}`]: Array.from({ length: 1000 }, (_item, index) => 202400000000 + index),
      }),
    ),
  );
  expect(new Set(many.flat()).size).toBe(200_000);
  expect(wordsOf(hashesOfArguments(keyring, { list: Array(1001).fill(1) }))).toEqual([0n]);
});

test('ids are UUIDv7, and sort in the order in which they were made, even within a millisecond', () => {
  const clock = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 1);
  const ids = Array.from({ length: 10_000 }, newId);
  const ahead = timeOfId(ids.at(-1)!).getTime() - Date.now();
  clock.mockRestore();
  expect([ids.every((id) => validate(id) && version(id) === 7), ahead]).toEqual([true, 2]);
  expect([ids.toSorted(), new Set(ids.map((id) => id.slice(19))).size]).toEqual([ids, 10_000]);
});

test('no piece of a cell starts a formula, however a spreadsheet splits it, and only quote marks are added', () => {
  const text = fc.string({ unit: fc.constantFrom(...'=+-@＝;,\t\r\n" a1张'.split('')), maxLength: 12 });
  holds(
    fc.property(text, (value) => {
      const cell = inertCell(value);
      return (
        cell.replaceAll("'", '') === value &&
        !cell.split(/[;\t\r\n]/).some((piece) => /^[\s"]*[=+\-@＝]/.test(piece))
      );
    }),
    3000,
  );
  expect(inertCell(';='.repeat(20_000)).length).toBeLessThanOrEqual(32_000);
});

test('the order of SSO mappings never matters, and one that does not match gives nothing', () => {
  const value = fc.constantFrom<any>('a', 'b', 1, true, ['a', 'c']);
  const claims = fc.dictionary(fc.constantFrom('x', 'y'), value);
  const mapping = fc.record({
    name: fc.constant('m'),
    match: claims,
    roles: fc.subarray(['r1', 'r2', 'r3']),
    attributes: fc.dictionary(fc.constantFrom('p', 'q'), fc.oneof(value, fc.constant({ claim: 'x' }))),
  });
  holds(
    fc.property(claims, fc.array(mapping, { maxLength: 5 }), (held, mappings) => {
      const user = { subject: 's', claims: held };
      const stranger = { name: 'n', match: { z: 'a' }, roles: ['owner'], attributes: { p: 'z' } };
      expect(principalOf(user, [stranger, ...mappings.toReversed()])).toEqual(principalOf(user, mappings));
    }),
  );
});

test.each([
  [{ groups: 'ops' }, { groups: ['dev', 'ops'] }, true],
  [{ groups: 'ops' }, { groups: 'ops-readonly' }, false],
  [{ level: 1 }, { level: '1' }, false],
  [{ 'realm_access.roles': 'ops' }, { realm_access: { roles: ['ops'] } }, true],
  [{ 'https://example.com/roles': 'ops' }, { 'https://example.com/roles': ['ops'] }, true],
  [{ scope: 'tools' }, { scope: 'openid tools' }, true],
  [{ email: 'a@example.com' }, { email: 'a@example.com', email_verified: false }, false],
  [{ groups: 'ops', site: 'a' }, { groups: 'ops' }, false],
  [{ groups: [] }, { groups: [] }, false],
])('the match %j against the claims %j is %s', (match: any, claims: any, matches) => {
  const { roles } = principalOf({ subject: 's', claims }, [
    { name: 'm', match, roles: ['r'], attributes: {} },
  ]);
  expect(roles).toEqual(matches ? ['r'] : []);
});
