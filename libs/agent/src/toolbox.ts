import { findTool, offerTools, offeredAs, shownToModel } from '#calls';
import type { ModelRequest, ModelTool } from '#connectors';
import { textOf, type ChatMessage, type ChatRequest, type RoutedTool } from '#contracts';
import { fail, limits, ok, shorten, writeJson, type Result } from '#kernel';
import { searchTools } from '#routing';
import type { Caller } from '#snapshot';
import type { RunState } from './run-state.js';

const namesOf = (tools: readonly { name: string }[]): string[] => tools.map(({ name }) => name);

/** The best of each list first, then the second best of each, and so on. */
const interleave = (lists: readonly string[][]): string[] =>
  Array.from({ length: Math.max(0, ...lists.map(({ length }) => length)) }, (_, rank) =>
    lists.flatMap((list) => list[rank] ?? []),
  ).flat();

/** The tools that a run offers its model. Offering grants nothing, and not offering forbids nothing. */
export class Toolbox {
  private names: string[] = [];
  private pinned: string[] = [];
  /** What this turn's searches found. */
  private found: string[][] = [];
  /** Set where the caller has more tools than are offered. */
  searchName?: string;

  constructor(private readonly run: RunState) {}

  /** Also resolves the caller's tool_choice, which holds for the first turn only. */
  async open({ messages, tool_choice }: ChatRequest): Promise<Result<ModelRequest['toolChoice']>> {
    if (tool_choice === 'none') return ok(undefined);
    const { snapshots, context, agent } = this.run;
    const all = offerTools(snapshots.current, context, { limit: agent.maxTools });
    this.names = all.nextCursor === null ? namesOf(all.items) : await this.route(messages);
    if (all.nextCursor !== null) {
      this.searchName = searchTools.name;
      while (this.resolve(context.caller, this.searchName)) this.searchName += '_';
    }

    if (!tool_choice || tool_choice === 'auto') return ok(undefined);
    if (tool_choice === 'required')
      return all.items.length > 0
        ? ok(tool_choice)
        : fail('invalid_request', 'tool_choice is required, and you may use no tool.');
    const { name } = tool_choice.function;
    if (!this.resolve(context.caller, name))
      return fail(
        'invalid_request',
        `tool_choice names "${shorten(name, 100)}", which is no tool that you may use.`,
      );
    this.names = [...new Set([name, ...this.names])].slice(0, agent.maxTools);
    return ok({ name });
  }

  offer(caller: Caller, choice: ModelRequest['toolChoice']): ModelTool[] {
    const { maxTools } = this.run.agent;
    // Pinned tools may take up to half, so that a search always has room.
    const pinned = this.found.length > 0 ? this.pinned.slice(0, maxTools >> 1) : [];
    this.names = [...new Set([...pinned, ...interleave([...this.found, this.names])])].slice(0, maxTools);
    this.found = [];
    // A server that ignores tool_choice then has no other tool to choose.
    const named = typeof choice === 'object';
    const tools = (named ? [choice.name] : this.names).flatMap((name) => this.resolve(caller, name) ?? []);
    const { description, parameters } = searchTools;
    return this.searchName && !named ? [...tools, { name: this.searchName, description, parameters }] : tools;
  }

  /** Answers a call of search_tools. The best of what it finds is offered from the next turn on. */
  async search(caller: Caller, text: string): Promise<Result<string>> {
    const args = searchTools.read(text);
    if (!args.ok) return args;
    const { router, context, agent } = this.run;
    const ranked = await router.route(
      { ...context, caller },
      { query: args.value.query, limit: limits.routedToolsMax },
    );
    const matches = ranked
      .filter(({ matched }) => matched.length > 0)
      .sort((a, b) => Number(a.reason === 'pinned') - Number(b.reason === 'pinned'));
    const best = matches.slice(0, Math.ceil(agent.maxTools / 2));
    this.found.push(namesOf(best));
    const tools = best.map(({ name, description }) => ({ name, description: shorten(description, 300) }));
    const notice =
      tools.length > 0 ? 'You can call these now.' : 'Nothing fits. Try other words once, or tell the user.';
    return ok(writeJson({ tools, notice }));
  }

  /** Half the places go to the newest message. Earlier ones get the rest first, so "and in Shanghai?" keeps its tool. */
  private async route(messages: readonly ChatMessage[]): Promise<string[]> {
    const { router, context, agent } = this.run;
    const rank = (query: string): Promise<RoutedTool[]> =>
      router.route(context, { query, limit: agent.maxTools });
    const asked = messages
      .filter(({ role }) => role === 'user')
      .slice(-limits.routedMessagesMax)
      .map(textOf);
    const newest = await rank(asked.pop() ?? '');
    const earlier: string[][] = [];
    // "Yes, please" answers what the assistant proposed.
    const proposed = textOf(messages.findLast(({ role }) => role === 'assistant') ?? {});
    for (const query of [asked.pop(), asked.join('\n'), proposed]) {
      if (query) earlier.push(namesOf((await rank(query)).filter(({ reason }) => reason !== 'pinned')));
    }
    this.pinned = namesOf(newest.filter(({ reason }) => reason === 'pinned'));
    const first = newest.slice(0, Math.ceil((agent.maxTools + this.pinned.length) / 2));
    return [...new Set([...namesOf(first), ...interleave(earlier), ...namesOf(newest)])].slice(
      0,
      agent.maxTools,
    );
  }

  private resolve(caller: Caller, tool: string): ModelTool | undefined {
    const snapshot = this.run.snapshots.current;
    const found = findTool(snapshot, caller, { tool, endUser: this.run.context.endUser });
    return found.ok ? shownToModel(snapshot, offeredAs(found.value.tool, found.value.version)) : undefined;
  }
}
