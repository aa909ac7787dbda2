import type { Entrant } from './entrants.js';
import { drive, type Load } from './load.js';
import { cpuMsOf } from './processes.js';
import { median } from './server.js';

/** With the CPU time of one call, in microseconds. */
export type Round = Load & { readonly cpu: number; readonly postgresCpu: number };

/** A turn lasts until Toolgate's calls are sealed and indexed, so that this work counts in its rate and its CPU. */
export async function measure(
  { target, pid, toolgate, records = 1 }: Omit<Entrant, 'name'>,
  connections: number,
  seconds: number,
): Promise<Round> {
  const cpuMs = (): number[] => [cpuMsOf(pid), toolgate ? cpuMsOf(toolgate.postgresPid) : 0];
  const before = cpuMs();
  const start = performance.now();
  const load = await drive(target, connections, seconds);
  await toolgate?.caughtUp();
  const rate = (1000 * load.calls) / (performance.now() - start);
  if (toolgate) toolgate.recordsExpected += records * load.calls;
  const [cpu = 0, postgresCpu = 0] = cpuMs().map(
    (ms, index) => (1000 * (ms - (before[index] ?? 0))) / load.calls,
  );
  return { ...load, rate, cpu, postgresCpu };
}

/** The entrants take turns, so that a slow spell of the machine falls on all. */
export async function inTurns(
  entrants: readonly Entrant[],
  rounds: number,
  connections: number,
  seconds: number,
): Promise<Round[][]> {
  const results = entrants.map((): Round[] => []);
  // V8 compiles a function only after thousands of calls, which the slower kinds take long to make.
  for (const entrant of entrants) await measure(entrant, connections, 2 * seconds);
  for (let round = 0; round < rounds; round++)
    for (const [index, entrant] of entrants.entries())
      results[index]?.push(await measure(entrant, connections, seconds));
  return results;
}

export const medianOf = (rounds: readonly Round[] = [], figure: keyof Round, digits = 0): string =>
  median(rounds.map((round) => round[figure])).toFixed(digits);

/** Within each round, and then the median and the range. */
export function ratioOf(
  rounds: readonly Round[] = [],
  base: readonly Round[] = [],
  figure: keyof Round,
  digits: number,
): string {
  const each = rounds.map((round, index) => round[figure] / (base[index]?.[figure] ?? NaN));
  const [middle, least, most] = [median(each), Math.min(...each), Math.max(...each)].map((ratio) =>
    ratio.toFixed(digits),
  );
  return `${middle} (${least} to ${most})`;
}
