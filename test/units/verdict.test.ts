import fc from 'fast-check';
import { armOf, StepEvidence, type Observation } from '#releases';
import { rolloutPlanSchema } from '#contracts';
import { simulateRollout } from '../../bench/simulate-rollout.js';
import { evidenceOfNoWorse, evidenceOfWorse } from '../../libs/releases/src/verdict/sequential-test.js';
import { holds } from '../support/properties.js';

const plan = rolloutPlanSchema.parse({});

test('raising the percentage only adds callers, and the end user counts before the principal', () => {
  holds(
    fc.property(fc.uuid(), fc.string({ minLength: 1 }), fc.nat(100), fc.nat(100), (id, user, a, b) => {
      const at = (percent: number, name = 'bot') =>
        armOf({ id, version: 2, percent, plan }, { name, roles: [] }, user);
      expect([at(0), at(100), at(a, 'other')]).toEqual(['stable', 'candidate', at(a)]);
      expect([at(Math.min(a, b)), at(Math.max(a, b))]).not.toEqual(['candidate', 'stable']);
    }),
  );
});

/** The expectation of an e-value over every possible outcome of two samples, exactly. */
function expectation(logE: (candidate, stable) => number, [n, p]: number[], [m, q]: number[]) {
  const chance = (size: number, bad: number, rate: number) =>
    Array.from({ length: bad }, (_, i) => (size - i) / (i + 1)).reduce((a, b) => a * b, 1) *
    rate ** bad *
    (1 - rate) ** (size - bad);
  let sum = 0;
  for (let i = 0; i <= n; i++) {
    for (let j = 0; j <= m; j++)
      sum +=
        chance(n, i, p) *
        chance(m, j, q) *
        Math.exp(logE({ weight: n, badWeight: i }, { weight: m, badWeight: j }));
  }
  return sum;
}

test('both statistics are e-values: where their claim is true, they average at most 1', () => {
  const rate = fc.integer({ min: 0, max: 80 }).map((n) => n / 100);
  holds(
    fc.property(fc.integer({ min: 1, max: 25 }), fc.integer({ min: 1, max: 25 }), rate, (n, m, p) => {
      expect(expectation(evidenceOfWorse, [n, p], [m, p])).toBeLessThanOrEqual(1.0001);
      expect(
        expectation((candidate, stable) => evidenceOfNoWorse(candidate, stable, 0.2), [n, p + 0.2], [m, p]),
      ).toBeLessThanOrEqual(1.0001);
    }),
    60,
  );
});

test('a short run of the simulation keeps equal versions and catches worse ones', () => {
  const runs = (stableFails: number, candidateFails: number, uneven = false) =>
    Array.from({ length: 20 }, (_, seed) =>
      simulateRollout({ users: 1000, activity: 'even', stableFails, candidateFails, uneven }, seed, 4000),
    );
  expect([...runs(0.02, 0.02), ...runs(0.02, 0.02, true)].filter((run) => run.unhealthy)).toEqual([]);
  expect(runs(0.01, 0.5).filter((run) => run.healthy || !run.unhealthy)).toEqual([]);
});

describe('over one step', () => {
  let calls = 0;
  function feed(evidence: StepEvidence, count: number, what: (arm: string) => Partial<Observation>) {
    for (let n = 0; n < count; n++) {
      const arm = ++calls % 5 === 0 ? 'candidate' : 'stable';
      evidence.add({
        arm,
        caller: `user ${calls}`,

        result: 'succeeded',
        repaired: false,
        runMs: 10,
        ...what(arm),
      });
    }
    return evidence.judge().verdict;
  }

  test('one caller that fails a thousand times does not outweigh the rest', () => {
    const evidence = new StepEvidence({ margin: 0.05 });
    feed(evidence, 20_000, () => ({ result: calls % 49 === 0 ? 'failed' : 'succeeded' }));
    expect(feed(evidence, 1000, () => ({ arm: 'candidate', caller: 'loop', result: 'failed' }))).not.toBe(
      'unhealthy',
    );
    expect(evidence.judge().signals.failures.candidate).toMatchObject({ calls: 5000, weight: 4012 });
  });

  const resting =
    (which: string, others = {}) =>
    (arm: string) =>
      arm === which ? { result: 'resting' as const } : others;

  test("an outage holds a healthy rollout, and the candidate's breaker closing late is not held against it", () => {
    const evidence = new StepEvidence({ margin: 0.05 });
    expect(feed(evidence, 5000, () => ({}))).toBe('healthy');
    expect(feed(evidence, 100, () => ({ result: 'failed' }))).toBe('inconclusive');
    expect(feed(evidence, 5000, resting('candidate'))).toBe('inconclusive');
  });

  test.each(['stable', 'candidate'])(
    'a blip that opens only the %s breaker is held against neither',
    (busy) => {
      const evidence = new StepEvidence({ margin: 0.05 });
      const arm = () =>
        (calls % 10 === 0 ? (busy === 'stable' ? 'candidate' : 'stable') : busy) as Observation['arm'];
      feed(evidence, 200, () => ({ arm: arm() }));
      feed(evidence, 15, () => ({ arm: arm(), result: 'failed' }));
      expect(feed(evidence, 500, () => ({ arm: arm(), ...resting(busy)(arm()) }))).not.toBe('unhealthy');
      const { stable, candidate } = evidence.judge().signals.failures;
      expect(stable!.bad + candidate.bad).toBe(15);
    },
  );

  test('a breaker that opened while the other version worked counts in full', () => {
    const evidence = new StepEvidence({ margin: 0.05 });
    feed(evidence, 50, (arm) => (arm === 'candidate' ? { result: 'failed' } : {}));
    feed(evidence, 500, resting('candidate'));
    expect(evidence.judge().signals.failures).toMatchObject({
      verdict: 'unhealthy',
      candidate: { bad: 110 },
    });
  });

  test('a new cache does not make the same share of invalid calls look larger', () => {
    const call = (arm: string): Partial<Observation> => ({
      result: calls % 21 === 0 ? 'invalid' : arm === 'candidate' && calls > 100 ? 'cached' : 'succeeded',
    });
    expect(feed(new StepEvidence({ margin: 0.05 }), 5000, call)).not.toBe('unhealthy');
  });

  test('a failing candidate with one caller is not passed off as an outage', () => {
    const evidence = new StepEvidence({ margin: 0.05 });
    feed(evidence, 5000, (arm) => ({
      caller: arm,
      result: arm === 'candidate' && calls % 25 < 10 ? 'failed' : 'succeeded',
    }));
    expect(evidence.judge().summary).toContain('too few callers');
  });

  test('a candidate that mends a broken stable version is healthy', () => {
    expect(
      feed(new StepEvidence({ margin: 0.05 }), 2000, (arm) => ({
        result: arm === 'stable' ? 'failed' : 'succeeded',
      })),
    ).toBe('healthy');
  });
});
