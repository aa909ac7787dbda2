import { table } from '../apps/cli/src/client/table.js';
import { ordersOf } from './documents.js';
import { invoking, passingThrough, type Entrant } from './entrants.js';
import type { Governed } from './governed.js';
import { Connection, type Target } from './load.js';
import { inTurns, medianOf, ratioOf } from './rounds.js';
import { median } from './server.js';

const listing = (bytes: number) => (token: string) => `{"text":"${token}","amount":${bytes}}`;

function saving(bytes: number): (token: string) => string {
  const orders = ordersOf(bytes);
  return (token) => `{"text":"${token}","amount":42,"orders":${orders}}`;
}

/** In pairs: the pass-through, and then Toolgate. */
export function largeBodies(
  toolgate: Governed,
  authorization: string,
  bare: { port: number; pid: number },
): Entrant[] {
  const cases = [
    ['A result of 16 kB', 'list', listing(16_000)],
    ['A result of 256 kB, cut to 64 KiB', 'list', listing(256_000)],
    ['A result of 2 MB, cut to 64 KiB', 'list', listing(2_000_000)],
    ['A result of 256 kB, whole', 'list_all', listing(256_000)],
    ['A result of 2 MB, whole', 'list_all', listing(2_000_000)],
    ['Arguments of 16 kB', 'save', saving(16_000)],
    ['Arguments of 256 kB', 'save', saving(256_000)],
  ] as const;
  return cases.flatMap(([name, tool, args]) => [
    { name, pid: bare.pid, target: passingThrough(bare.port, tool === 'save' ? '/save' : '/list', args) },
    { name, pid: toolgate.pid, toolgate, target: invoking(toolgate, authorization, tool, args) },
  ]);
}

export async function compareLargeBodies(
  pairs: readonly Entrant[],
  rounds: number,
  seconds: number,
): Promise<void> {
  const results = await inTurns(pairs, rounds, 32, seconds);
  const rows = pairs.flatMap(({ name, toolgate }, index) => {
    const [bare, own] = [results[index - 1], results[index]];
    const figures = [medianOf(own, 'cpu'), medianOf(own, 'postgresCpu'), medianOf(bare, 'cpu')];
    return toolgate ? [[name, ratioOf(own, bare, 'cpu', 1), ...figures]] : [];
  });
  console.log(
    table([['', "times the pass-through's CPU", 'CPU µs', "Postgres's", "pass-through's"], ...rows]),
  );
}

/** The longest that another caller's plain call takes, while eight replies of 15 MB arrive. */
export async function waitBesideLargeReplies(
  toolgate: Governed,
  authorization: string,
  rounds: number,
): Promise<void> {
  const call = async (target: Target): Promise<number> => {
    const [connection, start] = [new Connection(target), performance.now()];
    const { status, text } = await connection.call();
    connection.close();
    if (status !== 200) throw new Error(`A wrong answer: ${text.slice(0, 1000)}`);
    toolgate.recordsExpected++;
    return performance.now() - start;
  };
  const large = invoking(toolgate, authorization, 'list', listing(15_000_000));
  // The upstream builds the reply once.
  await call(large);
  const [waits, totals]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const all = Promise.all(Array.from({ length: 8 }, () => call(large)));
    void all.then((times) => totals.push(Math.max(...times)));
    let longest = 0;
    while (totals.length === round) longest = Math.max(longest, await call(toolgate.rest()));
    waits.push(longest);
  }
  console.log(
    `Beside eight replies of 15 MB, which take ${median(totals).toFixed(0)} ms, another caller waits ${median(waits).toFixed(0)} ms at most.`,
  );
}
