import { z } from 'zod';
import { chatRequest, runCallSchema } from './chat.js';
import { nameSchema, pageQuery, failureSchema } from './parts.js';
import { decidingRuleSchema, filterText } from './records.js';
import { rolloutViewSchema } from './rollout.js';

export const toolSearchQuery = pageQuery.extend({
  q: filterText.describe(
    "Words that must all be in a tool's name, group, keywords, examples or the start of its description.",
  ),
  state: z
    .enum(['held', 'candidate', 'disabled'])
    .optional()
    .describe('held: its newest version waits for a release.'),
});
export type ToolSearchQuery = z.output<typeof toolSearchQuery>;

export const writeFaultSchema = z.enum(['disk_full', 'disk_error', 'read_only', 'no_privilege']);
export type WriteFault = z.output<typeof writeFaultSchema>;

const slowQueueSchema = z.object({
  tool: z.string(),
  state: z
    .enum(['stalled', 'failing', 'busy'])
    .describe(
      'stalled: it has room, and does not move. failing: all its recent calls failed. busy: it is full, or moving.',
    ),
  waiting: z.int(),
  waitedMs: z.int().describe('By the oldest call.'),
  running: z.int(),
  maxConcurrent: z.int(),
});
export type SlowQueue = z.output<typeof slowQueueSchema>;

export const attentionSchema = z.object({
  approvals: z.int(),
  queues: z.array(slowQueueSchema).describe('Tools whose queued calls have waited long.'),
  rollouts: z.array(rolloutViewSchema.extend({ tool: z.string() })),
  drifted: z
    .array(z.string())
    .describe('Tools whose MCP server changed them, and whose new version is held.'),
  vanished: z.array(z.string()).describe('Tools that their upstream no longer lists.'),
  down: z
    .array(
      z.union([
        z.object({ upstream: z.string(), error: z.string() }),
        z.object({ upstream: z.string(), lost: z.int(), calls: z.int() }),
      ]),
    )
    .describe('Its last check failed, or most of its recent calls got no answer.'),
  has: z
    .record(z.enum(['upstream', 'tool', 'role', 'caller', 'call']), z.boolean())
    .describe('How far the setup has come.'),
});
export type Attention = z.output<typeof attentionSchema>;

export const grantsQuery = pageQuery
  .extend({ tool: nameSchema.optional(), principal: nameSchema.optional() })
  .refine(({ tool, principal }) => !tool !== !principal, {
    path: ['tool'],
    error: 'is required, or principal in its place',
  });
export type GrantsQuery = z.output<typeof grantsQuery>;

export const grantSchema = z.object({
  principal: z.string().describe('Or sso-mapping:NAME, for whoever that mapping alone matches.'),
  tool: z.string(),
  rules: z.array(decidingRuleSchema),
});
export type Grant = z.output<typeof grantSchema>;

export const playgroundChatRequest = z.strictObject({
  agent: nameSchema,
  messages: chatRequest.shape.messages,
});
export type PlaygroundChatRequest = z.output<typeof playgroundChatRequest>;

export const playgroundChatSchema = z.object({
  runId: z.string(),
  text: z.string().optional(),
  error: failureSchema.optional(),
  invocations: z.array(runCallSchema),
});
export type PlaygroundChat = z.output<typeof playgroundChatSchema>;
