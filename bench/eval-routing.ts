import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { LabelledRequest } from '#contracts';
import type { ToolText } from '#routing';
import {
  miniSearch,
  readLines,
  readTools,
  recall,
  toolgate,
  withExamples,
  withoutChinese,
} from './routing-sets.js';

const given = resolve(process.env.INIT_CWD ?? '.', process.argv[2] ?? '');
const folder = existsSync(join(given, 'routing')) ? join(given, 'routing') : given;
const sets = existsSync(folder)
  ? readdirSync(folder).filter((name) => existsSync(join(folder, name, 'tools.jsonl')))
  : [];
if (sets.length === 0) {
  console.error(
    'Usage: npm run eval:routing -- DIR, where each set in DIR has tools.jsonl, dev.jsonl and test.jsonl.',
  );
  process.exit(2);
}

async function row(
  name: string,
  tools: readonly ToolText[],
  test: readonly LabelledRequest[],
  dev?: readonly LabelledRequest[],
): Promise<void> {
  const plain = toolgate(tools);
  const cells = [await recall(plain, test), await recall(miniSearch(tools), test)];
  if (dev) {
    const helped = toolgate(withExamples(tools, dev));
    const exemplified = new Set(dev.flatMap((request) => request.tools));
    const others = test
      .map((request) => ({ ...request, tools: request.tools.filter((tool) => !exemplified.has(tool)) }))
      .filter((request) => request.tools.length > 0);
    cells.push(await recall(helped, test));
    // Fewer requests than this say nothing about a point.
    if (others.length >= 50) cells.push((await recall(helped, others)) - (await recall(plain, others)));
  }
  console.log(
    `| ${name} | ${tools.length} | ${[0, 1, 2, 3].map((index) => cells[index]?.toFixed(1) ?? '').join(' | ')} |`,
  );
}

console.log(
  '| Recall@8 on test | Tools | Toolgate | MiniSearch | With examples | Change for tools without |\n|---|--:|--:|--:|--:|--:|',
);
for (const set of sets) {
  const tools = readTools(folder, set);
  const test = readLines<LabelledRequest>(folder, set, 'test');
  await row(set, tools, test, readLines<LabelledRequest>(folder, set, 'dev'));
  const stripped = tools.map(withoutChinese);
  const chinese = stripped.filter((tool, index) => tool.description !== tools[index]?.description);
  if (chinese.length > tools.length / 2) await row(`${set}, Chinese deleted from the tools`, stripped, test);
}
