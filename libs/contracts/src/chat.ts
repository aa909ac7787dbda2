import { z } from 'zod';
import { limits, storable } from '#kernel';
import { statusSchema } from './gateway-api.js';
import { jsonObject, jsonValue, listOf } from './parts.js';
import { say } from './sentences.js';

const chatMessage = z
  .object({
    role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
    content: z.union([z.string(), z.array(jsonObject)], say('bad_chat_content').message).nullish(),
  })
  .catchall(jsonValue);
export type ChatMessage = z.output<typeof chatMessage>;

const ownTools = z
  .custom<never[] | null>((tools) => tools === null || (Array.isArray(tools) && tools.length === 0), {
    error:
      'cannot be sent here, since the gateway offers and runs the tools itself. Your history would lack its turns, and the model could repeat a write. To run your own loop, use /v1/route and /v1/tool-calls, or /mcp',
  })
  .optional()
  .describe('Refused, unless empty.');

const toolChoice = z.union(
  [
    z.enum(['auto', 'none', 'required']),
    z.object({ type: z.literal('function'), function: z.object({ name: z.string() }) }),
  ],
  'must be auto, none, required, or a function by its name',
);

/** Every field that is not named here goes to the model as it is. */
export const chatRequest = z
  .object({
    model: z.string().describe("An agent's name."),
    messages: listOf(chatMessage, limits.chatMessagesMax).refine(
      (list) => list.length > 0,
      say('must_not_be_empty').message,
    ),
    stream: z.boolean().nullish(),
    stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
    tool_choice: toolChoice.nullish(),
    user: z
      .string()
      .max(limits.endUserCharsMax)
      // Escaping it instead would give two end users one name.
      .refine((name) => storable(name) === name, say('unstorable_name').message)
      .nullish()
      .describe('The end user.'),
    n: z.custom<1>((n) => n === 1, 'must be 1, since each choice would run its own tools').nullish(),
    tools: ownTools,
    functions: ownTools,
    function_call: ownTools,
  })
  .catchall(jsonValue);
export type ChatRequest = z.output<typeof chatRequest>;

/** The text of a message, without its images. */
export const textOf = ({ content }: Pick<ChatMessage, 'content'>): string =>
  Array.isArray(content)
    ? content.flatMap(({ text }) => (typeof text === 'string' ? [text] : [])).join('\n')
    : (content ?? '');

export const runCallSchema = z.object({
  id: z.string(),
  tool: z.string(),
  arguments: jsonValue.optional().describe('Masked.'),
  status: statusSchema,
  errorCode: z.string().optional(),
  media: z.literal(true).optional().describe('It returned images, audio or files. Its id fetches them.'),
});
export type RunCall = z.output<typeof runCallSchema>;

export const chatReplySchema = z.looseObject({
  id: z.string(),
  object: z.literal('chat.completion'),
  choices: z.array(jsonObject),
  usage: jsonObject,
  toolgate: z.object({ runId: z.string(), invocations: z.array(runCallSchema) }),
});
