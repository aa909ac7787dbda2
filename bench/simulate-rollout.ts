import { rolloutPlanSchema, type Verdict } from '#contracts';
import { armOf, StepEvidence, type LiveRollout } from '#releases';

export interface Scenario {
  readonly users: number;
  /** `zipf`: the nth user calls 1/n as often as the first. */
  readonly activity: 'even' | 'zipf';
  readonly stableFails: number;
  readonly candidateFails: number;
  /** A tenth of the users fail 30% of their calls, on either version. */
  readonly uneven?: boolean;
  /** `call`: treat calls as independent, to show what the cap on callers is for. */
  readonly weighBy?: 'caller' | 'call';
}

export type FirstReached = Partial<Record<Verdict, { calls: number; candidateCalls: number }>>;

/** mulberry32. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const plan = rolloutPlanSchema.parse({});

/** One step at 10%, through the product's own cohorts and verdict, judged after each call of the candidate. */
export function simulateRollout(scenario: Scenario, seed: number, callsMax: number): FirstReached {
  const random = seeded(seed);
  const rollout: LiveRollout = { id: `simulation ${seed}`, version: 2, percent: 10, plan };
  const users = Array.from({ length: scenario.users }, (_, index) => ({
    name: `user ${index}`,
    arm: armOf(rollout, { name: 'service', roles: [] }, `user ${index}`),
    unlucky: scenario.uneven === true && random() < 0.1,
  }));
  const evidence = new StepEvidence({ margin: plan.margin });
  const reached: FirstReached = {};

  for (let calls = 1, candidateCalls = 0; calls <= callsMax && !reached.unhealthy; calls++) {
    const user =
      users[
        Math.floor(
          scenario.activity === 'zipf' ? (users.length + 1) ** random() - 1 : random() * users.length,
        )
      ];
    if (!user) continue;
    const fails = user.unlucky
      ? 0.3
      : user.arm === 'candidate'
        ? scenario.candidateFails
        : scenario.stableFails;
    evidence.add({
      arm: user.arm,
      caller: scenario.weighBy === 'call' ? undefined : user.name,
      result: random() < fails ? 'failed' : 'succeeded',
      // The other two signals are alike in both arms, and have their own chance of a false alarm.
      repaired: random() < 0.02,
      runMs: 50 - 100 * Math.log(1 - random()),
    });
    if (user.arm !== 'candidate') continue;
    candidateCalls++;
    reached[evidence.judge().verdict] ??= { calls, candidateCalls };
  }
  return reached;
}
