import type { RoutedTool, ToolView } from '#contracts';
import { limits, shorten, writeJson } from '#kernel';
import { readLabelledRequests, recallOf } from '../client/labelled-requests.js';
import { print, remark, say } from '../client/print.js';
import { ask, toolPath, type RemoteOptions } from '../client/request.js';
import { percent } from '../client/table.js';

export interface EvalOptions extends RemoteOptions {
  readonly limit?: number;
  readonly principal?: string;
}

export async function evalRouting(file: string, options: EvalOptions): Promise<void> {
  const { limit = limits.routedToolsDefault, principal } = options;
  const requests = await readLabelledRequests(file);
  const misses: { query: string; missed: string[]; found: string[] }[] = [];
  let sum = 0;
  for (const request of requests) {
    const { query, tools } = request;
    const answer = await ask<{ items: RoutedTool[] }>('admin', options, {
      method: 'POST',
      path: '/api/route',
      body: { query, limit, principal },
    });
    if (answer.error) return print(answer, options);
    const found = (answer.items ?? []).map(({ name }) => name);
    const missed = tools.filter((name) => !found.includes(name));
    sum += recallOf(request, found);
    if (missed.length > 0) misses.push({ query, missed, found });
  }

  // A mistyped label would pass for a fault of routing.
  const notServed: string[] = [];
  for (const name of new Set(misses.flatMap(({ missed }) => missed))) {
    const tool = await ask<ToolView>('admin', options, { method: 'GET', path: toolPath(name) });
    if (!tool.stable || !tool.enabled) notServed.push(name);
  }
  const recall = sum / requests.length;
  return print({ requests: requests.length, limit, recall, misses, notServed }, options, () => {
    for (const { query, missed, found } of misses)
      say(
        `${writeJson(shorten(query, 200))}\n  missed ${missed.join(', ')}\n  found  ${found.join(', ') || 'nothing'}`,
      );
    say(
      `Recall@${limit} is ${percent(recall)} over ${requests.length} requests, of which ${misses.length} missed a tool.`,
    );
    if (notServed.length > 0) remark(`These labels name no tool that is served: ${notServed.join(', ')}`);
  });
}
