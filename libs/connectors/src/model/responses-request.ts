import { textOf, type ChatMessage } from '#contracts';
import { objectIn, objectsIn, type JsonObject } from '#kernel';
import type { ModelRequest } from './dialect.js';

// With these, a caller could read or continue what someone else stored at the provider.
const notTheCallers = ['previous_response_id', 'conversation', 'prompt', 'instructions', 'background'];
// Clients send these at their defaults, and the API has no such fields. Any other value earns its refusal.
const onlyIfSet = ['frequency_penalty', 'presence_penalty', 'logprobs'];

/** A Chat Completions request, in the words of the Responses API. */
export function responsesBody(
  { model, history, tools, toolChoice, parameters, stream }: ModelRequest,
  source: string,
): Record<string, unknown> {
  const given = Object.entries(parameters).filter(
    ([name, value]) =>
      value !== null && !notTheCallers.includes(name) && (value || !onlyIfSet.includes(name)),
  );
  const {
    max_tokens,
    max_completion_tokens,
    response_format,
    reasoning_effort,
    verbosity,
    parallel_tool_calls,
    ...others
  } = Object.fromEntries(given) as Partial<JsonObject>;
  const { json_schema, ...format } = objectIn(response_format);
  return {
    max_output_tokens: max_completion_tokens ?? max_tokens,
    reasoning: reasoning_effort && { effort: reasoning_effort },
    text: (response_format ?? verbosity) && {
      format: response_format && { ...objectIn(json_schema), ...format },
      verbosity,
    },
    ...others,
    model,
    input: history.flatMap(({ message, native }) =>
      native?.source === source ? native.items : itemsOf(message),
    ),
    ...(tools.length > 0 && {
      tools: tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
      tool_choice: typeof toolChoice === 'object' ? { type: 'function', ...toolChoice } : toolChoice,
      parallel_tool_calls,
    }),
    // The provider keeps nothing, so the model's reasoning travels with the history.
    store: false,
    include: ['reasoning.encrypted_content'],
    stream,
  };
}

function itemsOf(message: ChatMessage): readonly object[] {
  const { role, content } = message;
  if (role === 'tool')
    return [{ type: 'function_call_output', call_id: message.tool_call_id, output: textOf(message) }];
  if (role === 'user' && Array.isArray(content)) return [{ role, content: content.map(partOf) }];
  const calls = objectsIn(message.tool_calls).map((call) => ({
    type: 'function_call',
    call_id: call.id,
    ...objectIn(call.function),
  }));
  const text = textOf(message);
  return text || calls.length === 0 ? [{ role, content: text }, ...calls] : calls;
}

function partOf(part: JsonObject): object {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'file') return { type: 'input_file', ...objectIn(part.file) };
  if (part.type !== 'image_url') return part;
  const { url = part.image_url, detail = 'auto' } = objectIn(part.image_url);
  return { type: 'input_image', image_url: url, detail };
}
