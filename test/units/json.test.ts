import fc from 'fast-check';
import JSON5 from 'json5';
import { readArguments } from '#arguments';
import { compareNumbers, jsonBytes, numberFrom, readJson, readStored, writeJson } from '#kernel';
import { cutToFit } from '../../libs/calls/src/results/cut-to-fit.js';
import { anyJson, holds } from '../support/properties.js';

const anyObject = anyJson.map((value) => ({ value }));

test('the reader accepts exactly what JSON.parse accepts, and reads it alike', () => {
  const damaged = fc
    .tuple(anyJson, fc.nat(), fc.nat(1), fc.constantFrom('', ...'{}[],:"\\-.e0\n\'t'.split('')))
    .map(([value, at, cut, char]) => {
      const text = JSON.stringify(value, null, at % 2);
      return text.slice(0, at % text.length) + char + text.slice((at % text.length) + cut);
    });
  holds(
    fc.property(damaged, (text) => {
      let expected;
      try {
        expected = JSON.stringify(JSON.parse(text));
      } catch {}
      const read = readJson(text, { lastKeyWins: true });
      fc.pre(read.ok || read.error.kind !== 'limit');
      expect(read.ok ? JSON.stringify(JSON.parse(writeJson(read.value))) : undefined).toBe(expected);
    }),
    5000,
  );
});

test('integers of any size keep their digits and their order', () => {
  const near = fc.tuple(fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }), fc.bigInt({ min: -1n, max: 1n }));
  holds(
    fc.property(near, ([n, step]) => {
      expect(writeJson(readStored(`[${n}]`))).toBe(`[${n}]`);
      expect(compareNumbers(numberFrom(String(n + step))!, numberFrom(String(n))!)).toBe(Number(step));
    }),
  );
});

test('arguments written as JSON5, fenced or followed by prose, read as the same value', () => {
  const wrappers = fc.constantFrom(
    (text) => text,
    (text) => `\`\`\`json\n${text}\n\`\`\``,
    (text) => `${text}\nThat's the call.`,
    (text) => JSON.stringify(text),
  );
  holds(
    fc.property(anyObject, fc.nat(2), wrappers, (args, indent, wrap) => {
      const written = JSON5.stringify(args, null, indent);
      // That one is refused, since D:\videos is more likely a path.
      fc.pre(!/\\v\p{L}/u.test(written));
      const read = readArguments(wrap(written));
      expect(read.ok ? writeJson(read.value.value) : read.error.message).toBe(JSON.stringify(args));
    }),
  );
});

test('arguments that are cut off, or followed by a second object, are never accepted', () => {
  holds(
    fc.property(anyObject, fc.nat(), fc.constantFrom('', ' ', ',', '\nand '), (args, at, between) => {
      const text = JSON.stringify(args);
      expect(readArguments(text.slice(0, 1 + (at % (text.length - 1)))).ok).toBe(false);
      expect(readArguments(text + between + text).ok).toBe(false);
    }),
  );
});

test('a cut value fits, keeps its type, and is untouched where it fitted already', () => {
  holds(
    fc.property(fc.array(anyJson, { maxLength: 20 }), fc.integer({ min: 32, max: 400 }), (items, room) => {
      for (const value of [items, Object.fromEntries(items.entries()), JSON.stringify(items)]) {
        const cut = cutToFit(value, room);
        expect(jsonBytes(cut)).toBeLessThanOrEqual(room);
        expect([typeof cut, Array.isArray(cut), cut === value]).toEqual([
          typeof value,
          Array.isArray(value),
          jsonBytes(value) <= room,
        ]);
      }
    }),
  );
});
