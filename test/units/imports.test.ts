import fc from 'fast-check';
import { snakeCase } from '#kernel';
import { buildRequest } from '../../libs/connectors/src/http/build-request.js';
import { bundle } from '../../libs/imports/src/openapi/bundle.js';
import { atPointer } from '../../libs/imports/src/openapi/references.js';
import { holds } from '../support/properties.js';

const textOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });

test('a value with slashes is refused, or is read back as the same segments below its own path', () => {
  const params = { key: { in: 'path', allowSlashes: true, otherPaths: ['/files/**/acl'] } };
  const binding: any = { upstream: 'up', method: 'GET', path: '/files/{key}', params };
  holds(
    fc.property(
      textOf('a', '箱', 'acl', '/', '/', '.', '..', '\\', '%2F', '%2e', '?', '#', ';', ' '),
      (key) => {
        const built = buildRequest('', binding, { key }, undefined as any);
        if (/^[a箱]+(\/[a箱]+)*$/.test(key)) expect(built.ok).toBe(true);
        if (!built.ok) return;
        const segments = new URL(built.value.target, 'http://up').pathname.split('/').map(decodeURIComponent);
        expect(segments).toEqual(['', 'files', ...key.split('/')]);
        expect([segments.lastIndexOf(''), key.endsWith('/acl')]).toEqual([0, false]);
      },
    ),
    3000,
  );
});

test('a snake_case name keeps every letter and digit, and does not change again', () => {
  holds(
    fc.property(textOf('a', 's', 'B', 'ID', '2', '_', '-', '.', ' ', '箱'), (written) => {
      const name = snakeCase(written);
      expect(name).toMatch(/^([a-z\d]+(_[a-z\d]+)*)?$/);
      expect([name.replaceAll('_', ''), snakeCase(name)]).toEqual([
        written.toLowerCase().replace(/[^a-z\d]/g, ''),
        name,
      ]);
    }),
  );
});

test('in a bundle, each reference leads to what it led to among the files, and each file is read once', async () => {
  const names = ['api.json', 'a.json', 'sub/a.json', 'sub/箱 ~1.json', 'sub/50%25.json'];
  const urlOf = (name: string) => new URL(name, 'file:///docs/');
  const next = fc.array(fc.nat(names.length - 1), { minLength: names.length, maxLength: names.length });
  await fc.assert(
    fc.asyncProperty(next, async (targets) => {
      const files = names.map((name, index) => {
        const path =
          targets[index] === index ? '' : (name.includes('/') ? '../' : './') + names[targets[index]];
        return { thing: { index, next: { $ref: `${path}#/thing` } } };
      });
      const read: string[] = [];
      await bundle(files[0], urlOf(names[0]), async ({ href }) => {
        read.push(href);
        return files[names.findIndex((name) => urlOf(name).href === href)];
      });
      expect(read).toEqual([...new Set(read)]);
      for (let thing: any = files[0].thing, hops = 0; hops < names.length; hops++) {
        const expected = targets[thing.index];
        thing = atPointer(files[0], thing.next.$ref);
        expect(thing.index).toBe(expected);
      }
    }),
    { seed: 1 },
  );
});
