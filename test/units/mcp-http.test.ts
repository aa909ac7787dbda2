import { posix } from 'node:path';
import fc from 'fast-check';
import { isUnder } from '../../libs/connectors/src/mcp/endpoint.js';
import { EventReader } from '../../libs/connectors/src/mcp/event-reader.js';
import { holds } from '../support/properties.js';

test("a redirect that is followed stays under the upstream's URL, however a server reads its path", () => {
  const base = new URL('https://tools.example/team/mcp');
  const start = fc.constantFrom(
    '/team/mcp',
    '/team/mcp/',
    '',
    '//other.example/team/mcp',
    'http://tools.example/team/mcp',
  );
  const part = fc.constantFrom(
    '/',
    '\\',
    '..',
    '.',
    '%2e',
    '%2E%2e',
    '%2f',
    '%5C',
    ';x',
    'mcp',
    'a',
    '?',
    '#',
  );
  let followed = 0;
  holds(
    fc.property(start, fc.array(part, { maxLength: 7 }), (first, rest) => {
      const reference = first + rest.join('');
      fc.pre(URL.canParse(reference, base.href));
      const target = new URL(reference, base);
      if (!isUnder(target, base)) return;
      followed++;
      const decoded = decodeURIComponent(target.pathname)
        .replaceAll('\\', '/')
        .replace(/;[^/]*/g, '');
      expect(`${target.origin}${posix.normalize(decoded)}/`).toMatch(/^https:\/\/tools.example\/team\/mcp\//);
    }),
    3000,
  );
  expect(followed).toBeGreaterThan(300);
});

test('events are read alike wherever their bytes are cut, and a finished one holds nothing', () => {
  const data = fc.array(fc.constantFrom('{"a":1}', '仓库', '😀', 'data: x'), { minLength: 1 });
  holds(
    fc.property(data, fc.constantFrom('\n', '\r\n'), fc.integer({ min: 1, max: 9 }), (sent, end, size) => {
      const bytes = Buffer.from(sent.map((text) => `: alive${end}${end}data: ${text}${end}${end}`).join(''));
      const heard: string[] = [];
      const reader = new EventReader((text) => heard.push(text));
      const take = reader.open();
      for (let at = 0; at < bytes.length; at += size) take(bytes.subarray(at, at + size));
      expect([heard, reader.unfinishedBytes <= 3]).toEqual([sent, true]);
    }),
  );
});
