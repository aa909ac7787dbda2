import { textOf } from '#contracts';
import { isObject, limits, objectIn, objectsIn, textIn, type Json, type JsonObject } from '#kernel';
import { asHistory, settleCalls } from './calls.js';
import type { Delta, Dialect, ReplyReader, Said } from './dialect.js';
import { CallGatherer, mergeFields } from './gather-calls.js';

export const chatDialect: Dialect = {
  path: '/chat/completions',
  body({ model, history, tools, toolChoice, parameters, stream }, source) {
    const { parallel_tool_calls, ...others } = parameters;
    return {
      ...others,
      model,
      messages: history.flatMap(({ message, native }): readonly object[] =>
        native?.source === source ? native.items : [message],
      ),
      ...(tools.length > 0 && {
        tools: tools.map((tool) => ({ type: 'function', function: tool })),
        tool_choice: typeof toolChoice === 'object' ? { type: 'function', function: toolChoice } : toolChoice,
        parallel_tool_calls,
      }),
      ...(stream && { stream, stream_options: { include_usage: true } }),
    };
  },
  reader: () => new ChatReader(),
};

class ChatReader implements ReplyReader {
  finished = false;
  failed = false;
  private readonly message: JsonObject = {};
  private readonly gatherer = new CallGatherer();
  private usage: JsonObject = {};
  private finishReason = '';
  private logprobs?: Json;

  read({ choices, usage }: JsonObject): Delta | undefined {
    if (isObject(usage)) this.usage = usage;
    const [choice = {}] = objectsIn(choices);
    const whole = isObject(choice.message) && !isObject(choice.delta);
    const {
      tool_calls,
      role: _role,
      index: _index,
      content,
      ...others
    } = objectIn(whole ? choice.message : choice.delta);
    // Mistral's reasoning models answer in parts.
    const text = Array.isArray(content) ? textOf({ content: objectsIn(content) }) : textIn(content);
    mergeFields(this.message, { ...others, content: text });
    for (const piece of objectsIn(tool_calls)) {
      // One past the limit is enough to refuse the reply.
      if (this.gatherer.calls.length <= limits.toolCallsMax) this.gatherer.add(piece, whole);
    }
    this.finishReason = textIn(choice.finish_reason) || this.finishReason;
    this.finished ||= whole || this.finishReason !== '';
    this.failed ||= /^(error|abort|insufficient_system_resource)$/.test(this.finishReason);
    if (whole) this.logprobs = choice.logprobs;

    const pieces = {
      content: text,
      refusal: textIn(others.refusal),
      reasoning_content: textIn(others.reasoning_content),
    };
    const said = Object.entries(pieces).filter(([, piece]) => piece !== '');
    return said.length > 0 ? { delta: Object.fromEntries(said), logprobs: choice.logprobs } : undefined;
  }

  said(): Said {
    const { message, usage, logprobs } = this;
    const cut = (['length', 'content_filter'] as const).find((reason) => this.finishReason.endsWith(reason));
    const calls = settleCalls(this.gatherer.calls, cut !== undefined);
    const tool_calls = calls.map((call, index) => ({
      ...this.gatherer.calls[index]?.others,
      id: call.id,
      type: 'function',
      function: asHistory(call),
    }));
    return {
      text: textIn(message.content),
      refusal: textIn(message.refusal) || undefined,
      reasoning: textIn(message.reasoning_content) || undefined,
      logprobs,
      calls,
      cut,
      usage,
      items: [{ ...message, role: 'assistant', tool_calls }],
    };
  }
}
