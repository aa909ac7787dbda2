import fc from 'fast-check';
import JSON5 from 'json5';
import { readArguments } from '#arguments';
import {
  compareNumbers,
  jsonBytes,
  JsonReader,
  mayFit,
  numberFrom,
  readJson,
  readJsonPaced,
  readStored,
  writeWellFormed,
  writeJson,
  writeJsonOnce,
} from '#kernel';
import { LenientReader } from '../../libs/arguments/src/model/lenient-reader.js';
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

describe('handing parts to JSON.parse', () => {
  const scalar = fc.constantFrom(
    ...String.raw`0 -0 1.10 10.0 -10 1e2 1E400 1e999 0.0000001 -0.0000001 0.30000000000000004 0.12345678901234567890 9007199254740993
      123456789012345 01 1. - null True 'a' "" "\\" "\"" "\\\"]" "{:,[" "1.10" "名"`.split(/\s+/),
  );
  const key = fc.constantFrom('"a"', '"\\u0061"', '"b"', '"0"', '"arguments"', '"__proto__"', 'c');
  const { text } = fc.letrec((tie) => ({
    text: fc.oneof(
      { depthSize: 'small' },
      scalar,
      fc.array(tie('text'), { maxLength: 3 }).map((items) => `[${items.join(', ')}]`),
      fc
        .array(fc.tuple(key, tie('text')), { maxLength: 3 })
        .map((members) => `{${members.map((member) => member.join(':')).join()}}`),
    ),
  })) as { text: fc.Arbitrary<string> };
  // No list or object fits in a slice of one character, so that is read wholly by hand.
  const inSlices = (reader: any, chars: number) => {
    for (;;) {
      const read = reader.readSlice(chars);
      if (read)
        return writeJson([read, [...(reader.slips ?? [])], [...(reader.respelled ?? [])].map(String)]);
    }
  };

  test('changes no value, fault or note, whatever the size of a slice', () => {
    const options = fc.record(
      {
        lastKeyWins: fc.constant(true),
        sourceOf: fc.constant('arguments'),
        depthMax: fc.nat(4),
        valuesMax: fc.nat(12),
      },
      { requiredKeys: [] },
    );
    holds(
      fc.property(text, options, fc.constantFrom(7, 30, Infinity), (written, given, chars) => {
        for (const reader of [() => new JsonReader(written, given), () => new LenientReader(written)])
          expect(inSlices(reader(), chars)).toBe(inSlices(reader(), 1));
      }),
      20_000,
    );
  });

  test("gives a body's arguments to one reader only, which still checks them", () => {
    const argumentsOf = (args: string) =>
      (readJson(`{"arguments":${args}}`, { sourceOf: 'arguments' }) as any).value.arguments;
    const kept = argumentsOf('{"a":[1]}');
    const [first, second] = [readArguments(kept), readArguments(kept)] as any[];
    expect([first.value.value, first.value.value === second.value.value]).toEqual([{ a: [1] }, false]);
    expect(readArguments(argumentsOf('{"a":1,"a":2}'))).toMatchObject({ ok: false });
  });

  test('lets other work go on while a large text is read', async () => {
    const large = `[${'{"id":12345678901234567890,"tags":["a","名"]},'.repeat(200_000)}1]`;
    let ticked = false;
    setImmediate(() => (ticked = true));
    const read: any = await readJsonPaced(large);
    expect([ticked, writeJson(read.value) === large]).toEqual([true, true]);
  });
});

test('a value that was written once is written alike inside others, and a stray JSON.stringify still fails', () => {
  holds(
    fc.property(anyJson, (value) => {
      const result = { value, id: numberFrom('12345678901234567890')!, padding: 'x'.repeat(3000) };
      const around = () =>
        writeJson({ a: undefined, at: new Date(0), result, inner: { result, list: [result] } });
      const before = around();
      expect(writeJsonOnce(result)).toContain('"id":12345678901234567890,');
      expect(around()).toBe(before);
      expect(() => JSON.stringify(result)).toThrow('writeJson');
    }),
  );
});

test('a value that fits is never taken not to', () => {
  holds(
    fc.property(anyJson, (value) => mayFit(value, jsonBytes(value))),
    5000,
  );
  expect(mayFit(['a'.repeat(100)], 100)).toBe(false);
});

test('well-formed JSON differs from the value only in its lone surrogates', () => {
  const unit = fc.constantFrom('\ud83d', '\ude00', '\\', 'ud83d', '"', '箱');
  holds(
    fc.property(fc.string({ unit }), (text) => {
      expect(JSON.parse(writeWellFormed([text]))).toEqual([text.toWellFormed()]);
    }),
  );
});
