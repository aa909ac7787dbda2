import { z } from 'zod';
import { limits } from '#kernel';
import { failureSchema, jsonObject, jsonValue, listOf, pageQuery, versionNumber } from './parts.js';

/** The body's reader hands over an object as its source text, so that arguments are parsed once. */
export const argumentsText = z
  .string()
  .default('{}')
  .meta({
    type: undefined,
    default: {},
    anyOf: [{ type: 'object' }, { type: 'string' }],
    description: 'An object, or the string that a model wrote.',
  });

export const invokeRequest = z.strictObject({ arguments: argumentsText, version: versionNumber.optional() });
export type InvokeRequest = z.output<typeof invokeRequest>;

// Providers add fields of their own to a call, and a call without a name still gets its message.
const toolCall = z.object({
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: argumentsText }).nullish(),
});

export const toolCallsRequest = z.strictObject({ tool_calls: listOf(toolCall, limits.toolCallsMax) });
export type ToolCallsRequest = z.output<typeof toolCallsRequest>;

export const toolMessageSchema = z.object({
  role: z.literal('tool'),
  tool_call_id: z.string(),
  content: z.string(),
});
export type ToolMessage = z.output<typeof toolMessageSchema>;

export const toolsQuery = pageQuery.extend({
  // A client that offers the list to a model seldom pages.
  limit: pageQuery.shape.limit.unwrap().default(limits.pageItemsMax),
  format: z.enum(['openai']).optional(),
});
export type ToolsQuery = z.output<typeof toolsQuery>;

export const offeredToolSchema = z.object({
  name: z.string(),
  version: z.int(),
  group: z.string().nullable(),
  description: z.string(),
  parameters: jsonObject,
});
export type OfferedTool = z.output<typeof offeredToolSchema>;

export const statusSchema = z.enum([
  'succeeded',
  'queued',
  'running',
  'awaiting_approval',
  'refused',
  'failed',
  'unknown',
  'cancelled',
]);
export type Status = z.output<typeof statusSchema>;

const openStatuses: readonly Status[] = ['awaiting_approval', 'queued', 'running'];
export const isOpen = (status: Status): boolean => openStatuses.includes(status);

export const waitQuery = z.strictObject({
  wait: z.coerce
    .number()
    .min(0)
    .default(0)
    .describe(`Seconds to wait for its end, up to ${limits.waitSecondsMax}.`),
});
export type WaitQuery = z.output<typeof waitQuery>;

// Loose, so that a block's annotations pass through.
export const contentBlockSchema = z.discriminatedUnion('type', [
  z.looseObject({ type: z.literal('text'), text: z.string() }),
  z.looseObject({ type: z.enum(['image', 'audio']), data: z.string(), mimeType: z.string() }),
  z.looseObject({ type: z.literal('resource_link'), uri: z.string(), name: z.string() }),
  z.looseObject({
    type: z.literal('resource'),
    resource: z.looseObject({
      uri: z.string(),
      mimeType: z.string().optional(),
      text: z.string().optional(),
      blob: z.string().optional(),
    }),
  }),
]);
export type ContentBlock = z.output<typeof contentBlockSchema>;

/** A block's bytes in base64, where it holds any. */
export function bytesOf(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return block.resource.blob;
  return block.type === 'image' || block.type === 'audio' ? block.data : undefined;
}

const stepReportSchema = z.object({
  id: z.string(),
  tool: z.string(),
  status: statusSchema.or(z.literal('skipped')),
  invocationId: z.string().optional(),
  tookEffect: z.literal(true).optional().describe('It changed something, or may have.'),
  result: jsonValue.optional().describe('Where the workflow did not succeed.'),
  headers: z.record(z.string(), z.string()).optional().describe('Where the workflow did not succeed.'),
  truncated: z.literal(true).optional(),
  error: failureSchema.optional(),
});
export type StepReport = z.output<typeof stepReportSchema>;

export const invocationSchema = z.object({
  id: z.string(),
  tool: z.string(),
  version: z.int().nullable(),
  status: statusSchema,
  result: jsonValue.optional(),
  content: z.array(contentBlockSchema).optional(),
  headers: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      "By lower-case name: the reply's Link, Location and paging headers, and those that the tool names.",
    ),
  truncated: z.literal(true).optional(),
  cached: z.literal(true).optional(),
  degraded: z.literal(true).optional(),
  notice: z
    .string()
    .optional()
    .describe('What else the model should know, such as what a degraded result is.'),
  error: failureSchema.optional(),
  steps: z
    .array(stepReportSchema)
    .optional()
    .describe('Of a workflow that has ended: the steps that it reached.'),
  durationMs: z.number().optional(),
});
export type Invocation = z.output<typeof invocationSchema>;

/** How a call ended. */
export type Outcome = Omit<Invocation, 'id' | 'tool' | 'version'>;
