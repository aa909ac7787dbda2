import { simulateRollout, type FirstReached, type Scenario } from './simulate-rollout.js';

const [rollouts = 1000, firstSeed = 1] = process.argv.slice(2).map(Number);
const callsMax = 10_000;

const equal = (fails: number, more: Partial<Scenario> = {}): Scenario => ({
  users: 1000,
  activity: 'even',
  stableFails: fails,
  candidateFails: fails,
  ...more,
});

const scenarios: Record<string, Scenario> = {
  'Equal at 0.1%': equal(0.001),
  'Equal at 2%': equal(0.02),
  'Equal at 20%': equal(0.2),
  'Uneven callers': equal(0.02, { uneven: true }),
  'Uneven, the others at 0.1%, 500 users': equal(0.001, { uneven: true, users: 500 }),
  'Uneven, 100 users': equal(0.02, { uneven: true, users: 100 }),
  'Uneven, a few users very busy': equal(0.02, { uneven: true, activity: 'zipf' }),
  'The same, without the cap': equal(0.02, { uneven: true, activity: 'zipf', weighBy: 'call' }),
  '50% against 1%': equal(0.01, { candidateFails: 0.5 }),
  '10% against 1%': equal(0.01, { candidateFails: 0.1 }),
};

/** Over all the rollouts, so a dash means that too few ever got there. */
function quantile(runs: readonly FirstReached[], verdict: keyof FirstReached, share: number): string {
  const counts = runs.flatMap((run) => run[verdict]?.candidateCalls ?? []).sort((a, b) => a - b);
  return String(counts[Math.ceil(share * runs.length) - 1] ?? '-');
}

console.log(
  '| Scenario | Rolled back | After (median) | Found healthy | After (median) | After (95%) |\n|---|--:|--:|--:|--:|--:|',
);
for (const [name, scenario] of Object.entries(scenarios)) {
  const runs = Array.from({ length: rollouts }, (_, index) =>
    simulateRollout(scenario, firstSeed + index, callsMax),
  );
  const share = (verdict: keyof FirstReached): string =>
    `${((100 * runs.filter((run) => run[verdict]).length) / rollouts).toFixed(1)}%`;
  const cells = [
    name,
    share('unhealthy'),
    quantile(runs, 'unhealthy', 0.5),
    share('healthy'),
    quantile(runs, 'healthy', 0.5),
    quantile(runs, 'healthy', 0.95),
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
