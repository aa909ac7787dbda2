import { objectIn, objectsIn, textIn, type JsonObject } from '#kernel';
import { asHistory, settleCalls } from './calls.js';
import type { Delta, Dialect, ReplyReader, Said } from './dialect.js';
import { argumentsIn } from './gather-calls.js';
import { responsesBody } from './responses-request.js';

export const responsesDialect: Dialect = {
  path: '/responses',
  body: responsesBody,
  reader: () => new ResponsesReader(),
};

class ResponsesReader implements ReplyReader {
  finished = false;
  private response: JsonObject = {};
  private readonly doneItems: JsonObject[] = [];

  read(event: JsonObject): Delta | undefined {
    const { type, delta } = event;
    if (type === 'response.output_text.delta') return { delta: { content: textIn(delta) } };
    if (type === 'response.refusal.delta') return { delta: { refusal: textIn(delta) } };
    if (type === 'response.output_item.done') this.doneItems.push(objectIn(event.item));
    const last = type === 'response.completed' || type === 'response.incomplete';
    if (last || Array.isArray(event.output)) {
      this.response = last ? objectIn(event.response) : event;
      this.finished = true;
    }
    return undefined;
  }

  said(): Said {
    const { output, status, incomplete_details, usage } = this.response;
    // Some servers leave the last event's output empty.
    const items = objectsIn(output).length > 0 ? objectsIn(output) : this.doneItems;
    const parts = items.filter(({ type }) => type === 'message').flatMap(({ content }) => objectsIn(content));
    const filtered = objectIn(incomplete_details).reason === 'content_filter';
    const cut = status === 'incomplete' ? (filtered ? 'content_filter' : 'length') : undefined;
    const asked = items.filter(({ type }) => type === 'function_call');
    const calls = settleCalls(
      asked.map((item) => ({
        id: textIn(item.call_id),
        name: textIn(item.name),
        arguments: argumentsIn(item),
      })),
      cut !== undefined,
    );
    const counts = objectIn(usage);
    return {
      text: parts.map(({ text }) => textIn(text)).join(''),
      refusal: parts.map(({ refusal }) => textIn(refusal)).join('') || undefined,
      calls,
      cut,
      usage: {
        prompt_tokens: counts.input_tokens ?? 0,
        completion_tokens: counts.output_tokens ?? 0,
        total_tokens: counts.total_tokens ?? null,
        prompt_tokens_details: counts.input_tokens_details ?? null,
        completion_tokens_details: counts.output_tokens_details ?? null,
      },
      items: items.map((item) => {
        const call = calls[asked.indexOf(item)];
        return call ? { ...item, call_id: call.id, ...asHistory(call) } : item;
      }),
    };
  }
}
