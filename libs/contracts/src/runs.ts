import { z } from 'zod';
import { failureSchema, idPageQuery, jsonObject, jsonValue, wordingSchema } from './parts.js';
import { filterText } from './records.js';
import { inOrder, periodFields } from './times.js';

export const runStatusSchema = z.enum(['running', 'succeeded', 'refused', 'failed', 'cancelled']);
export type RunStatus = z.output<typeof runStatusSchema>;

const tokensSchema = z.object({ input: z.int(), output: z.int() });
export type Tokens = z.output<typeof tokensSchema>;

/** What is evidence of one request to a model. It holds no message. */
const turnSchema = z.object({
  upstream: z.string().nullable().describe('The one that answered.'),
  model: z.string().nullable(),
  offered: z.array(z.string()),
  calls: z.array(
    z.object({
      tool: z.string(),
      invocationId: z.string().nullable().describe('Null for search_tools.'),
      repeated: z.literal(true).optional().describe('It got the earlier invocation, and ran nothing.'),
    }),
  ),
  faults: z
    .array(z.object({ upstream: z.string(), cause: z.string(), wording: wordingSchema.optional() }))
    .describe('Attempts that failed.'),
  tokens: tokensSchema,
  modelMs: z.int(),
  toolsMs: z.int(),
});
export type TurnRecord = z.output<typeof turnSchema>;

export const runSummarySchema = z.object({
  id: z.string(),
  agent: z.string(),
  status: runStatusSchema,
  error: failureSchema.optional(),
  principal: z.string(),
  endUser: z.string().nullable(),
  keyId: z.string().nullable(),
  revision: z.int(),
  traceId: z.string(),
  startedAt: z.iso.datetime(),
  durationMs: z.int().nullable(),
  tokens: tokensSchema,
  offered: z.array(z.string()),
  chosen: z.array(z.string()),
});
export type RunSummary = z.output<typeof runSummarySchema>;

export const runSchema = runSummarySchema.extend({
  messages: z
    .array(jsonValue)
    .optional()
    .describe('The system prompt and the new input, masked. For auditors.'),
  parameters: jsonObject.optional(),
  turns: z.array(turnSchema.extend({ messages: z.array(jsonValue).optional() })),
});
export type RunRecord = z.output<typeof runSchema>;

export const runsQuery = idPageQuery
  .extend({
    agent: filterText,
    principal: filterText,
    endUser: filterText,
    status: runStatusSchema.optional(),
    ...periodFields,
  })
  .check(inOrder);
export type RunsQuery = z.output<typeof runsQuery>;
