import { z } from 'zod';
import { chatRequest, runCallSchema } from './chat.js';
import { invocationSchema } from './gateway-api.js';
import { nameSchema, pageQuery, failureSchema, wordingSchema } from './parts.js';
import { decidingRuleSchema, filterText } from './records.js';
import { rolloutViewSchema } from './rollout.js';
import { say } from './sentences.js';
import { runStatusSchema } from './runs.js';

export const toolSearchQuery = pageQuery.extend({
  q: filterText.describe(
    "Words that must all be in a tool's name, group, keywords, examples or the start of its description.",
  ),
  state: z
    .enum(['held', 'candidate', 'disabled', 'retired'])
    .optional()
    .describe('held: its working version waits for a release. Only retired lists retired tools.'),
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

const lastStatus = z.int().optional().describe('The HTTP status of the latest failure.');

export const attentionSchema = z.object({
  approvals: z.int(),
  queues: z.array(slowQueueSchema).describe('Tools whose queued calls have waited long.'),
  rollouts: z.array(rolloutViewSchema.extend({ tool: z.string() })),
  drifted: z
    .array(z.string())
    .describe('Tools whose MCP server changed them, and whose new version is held.'),
  vanished: z.array(z.string()).describe('Tools that their upstream no longer lists.'),
  since: z.iso.datetime().describe('Where the recent calls of failing and down begin.'),
  failing: z
    .array(
      z.object({
        tool: z.string(),
        calls: z.int(),
        succeeded: z.int(),
        errorCode: z.string(),
        status: lastStatus,
      }),
    )
    .describe('Tools whose recent calls mostly failed, with the latest error.'),
  down: z
    .array(
      z.union([
        z.object({ upstream: z.string(), error: z.string(), wording: wordingSchema.optional() }),
        z.object({ upstream: z.string(), lost: z.int(), calls: z.int() }),
        z.object({ upstream: z.string(), succeeded: z.int(), calls: z.int(), status: lastStatus }),
        z.object({ upstream: z.string(), failed: z.int(), turns: z.int(), status: lastStatus }),
      ]),
    )
    .describe(
      "Its last check failed, or most of its recent calls or a model's turns got no answer, or an error.",
    ),
  has: z
    .record(z.enum(['upstream', 'tool', 'role', 'caller', 'call']), z.boolean())
    .describe('How far the setup has come.'),
});
export type Attention = z.output<typeof attentionSchema>;

export const grantsQuery = pageQuery
  .extend({ tool: nameSchema.optional(), principal: nameSchema.optional() })
  .refine(({ tool, principal }) => !tool !== !principal, {
    path: ['tool'],
    error: say('required_or_principal').message,
  });
export type GrantsQuery = z.output<typeof grantsQuery>;

export const grantSchema = z.object({
  principal: z.string().describe('Or sso-mapping:NAME, for whoever that mapping alone matches.'),
  tool: z.string(),
  rules: z.array(decidingRuleSchema),
});
export type Grant = z.output<typeof grantSchema>;

export const namesQuery = z.strictObject({
  of: z.enum(['tools', 'groups', 'agents']),
  q: filterText.describe('Part of the name, in any letter case.'),
});
export type NamesQuery = z.output<typeof namesQuery>;

export const onceSchema = z.string().regex(/^[\da-f]{32}$/, say('bad_once').message);

export const onceQuery = z.strictObject({
  once: onceSchema
    .optional()
    .describe('A random value. Repeated with it, the same request makes no write again.'),
});
export type OnceQuery = z.output<typeof onceQuery>;

export const playgroundInvocationSchema = invocationSchema.extend({
  repeat: z
    .literal(true)
    .optional()
    .describe('It is an earlier call with this value of once. Nothing ran now.'),
});
export type PlaygroundInvocation = z.output<typeof playgroundInvocationSchema>;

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

export const playgroundRunSchema = playgroundChatSchema
  .omit({ text: true })
  .extend({ status: runStatusSchema });
export type PlaygroundRun = z.output<typeof playgroundRunSchema>;
