import { z } from 'zod';
import { limits } from '#kernel';
import { decisionSchema, whyUndecidable } from './insight.js';
import { jsonObject, listOf } from './parts.js';
import { decidingRuleSchema, reasonSchema, recordSchema } from './records.js';
import { say } from './sentences.js';

export const callIds = z
  .string()
  .transform((text): unknown => text.split(','))
  .pipe(listOf(z.guid(say('bad_invocation_id').message), limits.callIdsMax))
  .describe('Separated by commas.');

export const statusesQuery = z.strictObject({ ids: callIds });
export type StatusesQuery = z.output<typeof statusesQuery>;

/** Where a call stands. It holds no payload. */
export const callStatusSchema = recordSchema
  .pick({
    id: true,
    tool: true,
    status: true,
    error: true,
    degraded: true,
    durationMs: true,
    finishedAt: true,
    approver: true,
    step: true,
  })
  .extend({ blocked: reasonSchema.optional().describe('Why it would be refused if it were approved now.') });
export type CallStatus = z.output<typeof callStatusSchema>;

export const stepsSchema = z.object({
  workflow: z.string(),
  items: z.array(callStatusSchema).describe('Oldest first.'),
});
export type Steps = z.output<typeof stepsSchema>;

/** What a tool's version says of itself, or of one argument. The items of a list share its `fields`. */
export interface Described {
  description?: string;
  fields?: Record<string, Described>;
}

export const describedSchema = z.object({
  description: z.string().optional(),
  fields: jsonObject.optional().describe('The same for each argument, by name.'),
});

export const recordExplanationSchema = z.object({
  roles: z
    .array(z.string())
    .nullable()
    .describe("The caller's at the time. Null where the record does not tell."),
  rules: z.array(decidingRuleSchema).describe('Those of these roles that named the tool at the time.'),
  now: decisionSchema
    .or(whyUndecidable)
    .describe('How the same call would be decided now, or why that cannot be told.'),
  claims: jsonObject.optional().describe('For an auditor: those of its SSO token that a mapping read.'),
});
export type RecordExplanation = z.output<typeof recordExplanationSchema>;
