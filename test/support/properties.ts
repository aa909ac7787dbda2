import fc from 'fast-check';

/** Seeded, so that a failure comes back. Set SEED to explore. */
export const holds = <T>(property: fc.IProperty<T>, numRuns = 500) =>
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns });

/** Text that is apt to confuse a parser or a repair. */
export const trickyText = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 6 }),
  fc.constantFrom(
    '',
    '25',
    '-1.5',
    'true',
    'null',
    'None',
    'N/A',
    '[1]',
    '{"a":1}',
    '```',
    ',}',
    '//',
    '\0',
    '\ud800',
    '"',
    '\\',
    '__proto__',
    '，',
  ),
);

export const { json: anyJson } = fc.letrec((tie) => ({
  json: fc.oneof(
    { depthSize: 'small' },
    trickyText,
    fc.integer(),
    fc
      .double({ noNaN: true, noDefaultInfinity: true })
      .filter((n) => !Object.is(n, -0) && (Math.abs(n) < 2 ** 53 || Math.abs(n) >= 1e21)),
    fc.constantFrom(true, false, null),
    fc.array(tie('json'), { maxLength: 4 }),
    fc.dictionary(trickyText, tie('json'), { maxKeys: 4, noNullPrototype: true }),
  ),
})) as { json: fc.Arbitrary<any> };
