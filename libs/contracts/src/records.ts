import { z } from 'zod';
import { limits, storable } from '#kernel';
import { invocationSchema } from './gateway-api.js';
import { ruleSchema } from './manifest.js';
import { idPageQuery, jsonValue } from './parts.js';
import { armSchema } from './rollout.js';
import { inOrder, periodFields } from './times.js';
import { effectSchema } from './tool.js';

/** A rule as it stood when it decided, with its place in its role. */
export const decidingRuleSchema = z.object({ role: z.string(), index: z.int(), ...ruleSchema.shape });
export type DecidingRule = z.output<typeof decidingRuleSchema>;

/** Why a call was admitted or not. It tells apart what the caller sees as one `unknown_tool`. */
export const reasonSchema = z.enum([
  'allowed',
  'needs_approval',
  'no_such_tool',
  'not_granted',
  'disabled',
  'not_released',
  'no_such_version',
  'invalid_arguments',
  'denied_by_rule',
  'no_allow_matched',
  'key_ended',
  'check_failed',
]);
export type Reason = z.output<typeof reasonSchema>;

/** Names no value, so that a note never shows a secret. */
export const repairSchema = z.object({ kind: z.string(), path: z.string().optional() });
export type Repair = z.output<typeof repairSchema>;

const unparsedSchema = z.object({ bytes: z.int(), digest: z.string(), complaint: z.string() });
export type Unparsed = z.output<typeof unparsedSchema>;

const wholeSchema = z.object({ bytes: z.int(), sha256: z.string() });
/** What a payload was before it was cut for storage. */
export type Whole = z.output<typeof wholeSchema>;

export const recordSchema = invocationSchema.extend({
  startedAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().nullable(),
  principal: z.string(),
  endUser: z.string().nullable(),
  keyId: z.string().nullable(),
  protocol: z
    .string()
    .describe('rest, tool-calls, chat, mcp, playground, or trial for a version that is not released.'),
  effect: effectSchema.nullable(),
  pin: z.int().nullable().describe('The version that the caller asked for.'),
  arm: armSchema.nullable().describe('Set where a rollout chose the version.'),
  rolloutId: z.string().nullable(),
  revision: z.int(),
  reason: reasonSchema,
  rule: decidingRuleSchema.nullable(),
  repairs: z.array(repairSchema),
  arguments: jsonValue.optional(),
  unparsedArguments: unparsedSchema.optional(),
  storedCut: z
    .record(z.string(), wholeSchema)
    .optional()
    .describe('By `result` or `content.N`: what is stored cut.'),
  erased: z.literal(true).optional().describe('An owner erased its payloads.'),
  approver: z.string().nullable().describe('Who approved or rejected it.'),
  approvalReason: z.string().optional(),
  degradedBy: z.string().optional().describe('The error that the fallback stood in for.'),
  attempts: z.int(),
  upstreamStatus: z.int().nullable(),
  traceId: z.string(),
  parentId: z.string().nullable(),
  step: z.string().nullable().describe('Which step of that workflow it is.'),
  runId: z.string().nullable(),
  events: z.array(z.object({ at: z.iso.datetime(), kind: z.string(), detail: jsonValue })),
});
export type InvocationRecord = z.output<typeof recordSchema>;

export const filterText = z.string().min(1).max(limits.storedNameCharsMax).transform(storable).optional();

export const changeSchema = z.object({
  kind: z.enum([
    'upstream',
    'tool',
    'group',
    'role',
    'principal',
    'key',
    'rollout',
    'agent',
    'sso_mapping',
    'session',
    'audit',
    'secret_key',
  ]),
  name: z.string(),
  action: z.enum([
    'created',
    'updated',
    'retired',
    'version_created',
    'version_retired',
    'released',
    'rolled_back',
    'revoked',
    'started',
    'advanced',
    'paused',
    'resumed',
    'promoted',
    'vanished',
    'erased',
    'expired',
    'rotated',
  ]),
  version: z.int().optional(),
  before: jsonValue,
  after: jsonValue,
});

/** One change to the configuration. `before` and `after` never hold a secret. */
export type Change = Omit<z.output<typeof changeSchema>, 'before' | 'after'> & {
  before: object | null;
  after: object | null;
};

export const changeEventSchema = changeSchema.extend({
  id: z.string(),
  at: z.iso.datetime(),
  revision: z.int(),
  actor: z.string(),
  keyId: z.string().nullable(),
});
export type ChangeEvent = z.output<typeof changeEventSchema>;

export const changesQuery = idPageQuery
  .extend({
    kind: changeSchema.shape.kind.optional(),
    name: filterText,
    actor: filterText,
    q: filterText.describe(
      "Part of the name or the actor, in any letter case. A key goes by its principal's name too.",
    ),
    ...periodFields,
  })
  .check(inOrder);
export type ChangesQuery = z.output<typeof changesQuery>;
