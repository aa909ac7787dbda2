import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { LabelledRequest } from '#contracts';
import { miniSearch, readLines, readTools, toolgate, type Ranker } from './routing-sets.js';

// Repeats the public tools under new names, which makes common words as common as they can be.

const folder = join(resolve(process.env.INIT_CWD ?? '.', process.argv[2] ?? ''), 'routing');
const sets = readdirSync(folder, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name);
const pool = sets.flatMap((set) => readTools(folder, set));
const queries = sets.flatMap((set) =>
  readLines<LabelledRequest>(folder, set, 'dev')
    .slice(0, 15)
    .map(({ query }) => query),
);
// A stride that shares no factor with the pool's size, so that every size has the same mix.
const catalogue = (size: number): typeof pool =>
  Array.from({ length: size }, (_, index) => pool[(index * 7919) % pool.length] ?? [])
    .flat()
    .map((tool, index) => ({ ...tool, name: `${tool.name}_${index}` }));

function usedMegabytes(): number {
  globalThis.gc?.();
  globalThis.gc?.();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

async function msPerQuery(rank: Ranker, rounds: number): Promise<number> {
  const start = performance.now();
  for (let round = 0; round < rounds; round++) for (const query of queries) await rank(query);
  return (performance.now() - start) / rounds / queries.length;
}

// Loads the dictionaries, so that they count in no index.
await msPerQuery(toolgate(catalogue(500)), 2);

console.log(
  '| Tools | Build, s | Index, MB | A query, ms | MiniSearch, ms | Times as fast |\n|--:|--:|--:|--:|--:|--:|',
);
const kept: Ranker[] = [];
for (const size of [5000, 50_000]) {
  const tools = catalogue(size);
  const [before, start] = [usedMegabytes(), performance.now()];
  const ours = toolgate(tools);
  const [seconds, megabytes] = [(performance.now() - start) / 1000, usedMegabytes() - before];
  const theirs = miniSearch(tools);
  kept.push(ours, theirs);
  const [ourMs, theirMs] = [await msPerQuery(ours, 5), await msPerQuery(theirs, 1)];
  console.log(
    `| ${size} | ${seconds.toFixed(1)} | ${megabytes.toFixed(0)} | ${ourMs.toFixed(1)} | ${theirMs.toFixed(0)} | ${(theirMs / ourMs).toFixed(0)} |`,
  );
}
