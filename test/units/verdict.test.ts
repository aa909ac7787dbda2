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
        at: calls,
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

  test("an outage holds a healthy rollout, and the candidate's breaker closing late is not held against it", () => {
    const evidence = new StepEvidence({ margin: 0.05 });
    expect(feed(evidence, 5000, () => ({}))).toBe('healthy');
    expect(feed(evidence, 100, () => ({ result: 'failed' }))).toBe('inconclusive');
    const onlyCandidateRests = (arm: string) => ({
      result: arm === 'candidate' ? ('resting' as const) : ('succeeded' as const),
    });
    expect(feed(evidence, 5000, onlyCandidateRests)).toBe('inconclusive');
    expect(feed(evidence, 5000, onlyCandidateRests)).toBe('unhealthy');
  });

  test('a candidate that mends a broken stable version is healthy', () => {
    expect(
      feed(new StepEvidence({ margin: 0.05 }), 2000, (arm) => ({
        result: arm === 'stable' ? 'failed' : 'succeeded',
      })),
    ).toBe('healthy');
  });
});
