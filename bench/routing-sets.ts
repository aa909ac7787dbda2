import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import MiniSearch from 'minisearch';
import type { LabelledRequest } from '#contracts';
import type { JsonObject } from '#kernel';
import { parameterText, RouteIndex, type ToolText } from '#routing';
import { recallOf } from '../apps/cli/src/client/labelled-requests.js';

export type Ranker = (query: string) => Promise<string[]>;

export function readLines<T>(folder: string, set: string, file: string): T[] {
  return readFileSync(join(folder, set, `${file}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as T);
}

export const readTools = (folder: string, set: string): ToolText[] =>
  readLines<ToolText>(folder, set, 'tools').map((tool) => ({ ...tool, keywords: [], examples: [] }));

export function withExamples(tools: readonly ToolText[], requests: readonly LabelledRequest[]): ToolText[] {
  const examples = new Map<string, string[]>();
  for (const { query, tools: right } of requests)
    for (const name of right) examples.set(name, [...(examples.get(name) ?? []), query]);
  return tools.map((tool) => ({ ...tool, examples: examples.get(tool.name) ?? [] }));
}

export function withoutChinese(tool: ToolText): ToolText {
  const strip = (text: string): string => text.replace(/\p{sc=Han}/gu, '');
  const parameters = JSON.parse(strip(JSON.stringify(tool.parameters))) as JsonObject;
  return { ...tool, description: strip(tool.description), parameters };
}

export function toolgate(tools: readonly ToolText[]): Ranker {
  const index = new RouteIndex<ToolText>();
  for (const tool of tools) index.add(tool);
  return async (query) => (await index.search(query, 8, () => true)).map(({ entry }) => entry.name);
}

/** With its defaults, over the same text. */
export function miniSearch(tools: readonly ToolText[]): Ranker {
  const index = new MiniSearch({
    idField: 'name',
    fields: ['name', 'description', 'parameters', 'examples'],
  });
  index.addAll(
    tools.map((tool) => ({
      ...tool,
      parameters: parameterText(tool.parameters).join(' '),
      examples: tool.examples.join(' '),
    })),
  );
  return (query) =>
    Promise.resolve(
      index
        .search(query)
        .slice(0, 8)
        .map(({ id }) => String(id)),
    );
}

export async function recall(rank: Ranker, requests: readonly LabelledRequest[]): Promise<number> {
  let sum = 0;
  for (const request of requests) sum += recallOf(request, await rank(request.query));
  return (100 * sum) / requests.length;
}
