import fc from 'fast-check';
import { findPathPattern } from '../../libs/connectors/src/http/path-pattern.js';
import { OpenApiDocument } from '../../libs/imports/src/openapi/document.js';
import { readPath } from '../../libs/imports/src/openapi/read-path.js';
import { routeOf, Routes } from '../../libs/imports/src/openapi/rivals.js';
import { holds } from '../support/properties.js';

const document = (OpenApiDocument.from({ openapi: '3.0.3', paths: { '/': {} } }) as any).value;
const route = (segments: string[]) =>
  routeOf(
    document,
    readPath(segments.map((one, at) => (one === '*' ? `/{p${at}}` : `/${one}`)).join(''), []),
  );

test('a value is refused exactly where a router that prefers fixed segments would run another operation', () => {
  const word = fc.constantFrom('a', 'b', 'c');
  const path = fc.array(fc.constantFrom('a', 'b', '*'), { minLength: 1, maxLength: 3 });
  const paths = fc.uniqueArray(path, { selector: String, minLength: 2, maxLength: 12 });
  holds(
    fc.property(paths, fc.array(word, { minLength: 3, maxLength: 3 }), (all, values) => {
      const [own] = all;
      const sent = own.map((one, at) => (one === '*' ? values[at] : one));
      const rank = (other: string[]) => other.map((one) => (one === '*' ? 1 : 0)).join('');
      const [winner] = all
        .filter(
          (other) =>
            other.length === sent.length && other.every((one, at) => one === '*' || one === sent[at]),
        )
        .sort((a, b) => rank(a).localeCompare(rank(b)));
      const rivals = new Routes(all.map(route)).rivalsOf(route(own));
      expect(findPathPattern(`/${sent.join('/')}`, rivals) !== undefined).toBe(winner !== own);
    }),
    2000,
  );
});

test("an encoded slash may lie inside another operation's parameter", () => {
  const fits = (value: string) =>
    findPathPattern(`/mounts/${encodeURIComponent(value)}`, ['/mounts/*/tune']) !== undefined;
  expect(
    ['kv/tune', 'team/kv/tune', 'a/b/c/TUNE/', 'tune', 'team/kv', 'kv/tune/x', 'kv/retune'].filter(fits),
  ).toEqual(['kv/tune', 'team/kv/tune', 'a/b/c/TUNE/']);
});

test('the lists of a document grow with its size, and not with its square', () => {
  const things = Array.from({ length: 1000 }, (_, at) => ['projects', '*', `thing${at}`]);
  const all = [['projects', '*'], ...things, ...things.map((thing) => [...thing, '*'])].map(route);
  const routes = new Routes(all);
  expect(all.flatMap((one) => routes.rivalsOf(one))).toHaveLength(2000);
  expect(routes.rivalsOf(all[1], true)).toEqual(['/projects/*/*/thing0']);
});
