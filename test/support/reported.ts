import { readFileSync } from 'node:fs';

/** Small inputs for faults that users reported in other products, each with the right result. */
const cases = readFileSync(new URL('../cases/reported.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

export const reported = (kind: string) => cases.find((found) => found.kind === kind);
