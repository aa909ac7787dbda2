import { z } from 'zod';
import { isObject, limits, problemsOf } from '#kernel';
import { bindingKinds, bindingsSchema } from './bindings.js';
import {
  groupSchema,
  jsonObject,
  jsonValue,
  listOf,
  nameSchema,
  periodSeconds,
  problemSchema,
  rateLimitSchema,
  shortText,
} from './parts.js';
import { parseRequest } from './parse.js';
import { rolloutPlanSchema, type RolloutPlan } from './rollout.js';
import { say } from './sentences.js';
import { headerName } from './upstream.js';
import { workflowSchema } from './workflow.js';

const builtinNames = ['calculate', 'get_current_time'] as const;
export type BuiltinName = (typeof builtinNames)[number];

export const effectSchema = z.enum(['read', 'idempotent', 'write']);
export type Effect = z.output<typeof effectSchema>;

const resultPolicy = z.strictObject({
  pick: listOf(shortText.min(1), limits.shortListItemsMax)
    .refine((paths) => paths.length > 0, 'needs at least one path; leave it out to keep every field')
    .optional(),
  mask: listOf(shortText.min(1), limits.shortListItemsMax)
    .optional()
    .describe('Paths that the record shows masked.'),
  headers: listOf(
    headerName.refine((name) => !/^set-cookie2?$/i.test(name), say('header_is_credential').message),
    limits.replyHeadersMax,
  )
    .optional()
    .describe('Of an HTTP reply: headers to return besides Link, Location and those for paging.'),
  maxBytes: z.int().min(limits.resultBytesMin).max(limits.resultBytesMax).optional(),
});
export type ResultPolicy = z.output<typeof resultPolicy>;

/** What belongs to the tool, and changes at once. */
export const toolSettingsSchema = z.object({
  group: groupSchema.optional(),
  keywords: listOf(shortText, limits.shortListItemsMax).default([]),
  examples: listOf(shortText, limits.shortListItemsMax).default([]),
  enabled: z.boolean().default(true),
  pinned: z.boolean().optional().describe('Routing always offers it, first.'),
  rateLimit: rateLimitSchema.optional().describe('For each principal.'),
  maxConcurrent: z
    .int()
    .min(1)
    .max(limits.toolConcurrencyMax)
    .optional()
    .describe('Calls running at once, over all replicas.'),
  maxQueued: z.int().min(1).max(1e6).optional().describe('Calls waiting, for a worker or for approval.'),
});
export type ToolSettings = z.output<typeof toolSettingsSchema>;

/** What belongs to a version, with its defaults filled in. It never changes. */
export const definitionSchema = z.object({
  description: z.string().max(limits.descriptionCharsMax),
  parameters: jsonObject.describe('JSON Schema. writeOnly: true masks a value in the records.'),
  effect: effectSchema
    .optional()
    .describe("A workflow has none: each call takes the strongest of its steps'."),
  execution: z.enum(['inline', 'queued']),
  timeoutMs: z.int().min(1).max(limits.queuedTimeoutMsMax).describe('From dispatch, retries included.'),
  waitingTimeoutMs: z
    .int()
    .min(1)
    .max(limits.queuedTimeoutMsMax)
    .optional()
    .describe('Takes the place of timeoutMs once an inline workflow has had to wait for a step.'),
  queueTimeoutMs: z
    .int()
    .min(1)
    .max(limits.queuedTimeoutMsMax)
    .optional()
    .describe('How long a call may wait for a worker.'),
  retries: z.int().min(0).max(limits.retriesMax).optional(),
  cache: z.strictObject({ seconds: periodSeconds, shared: z.boolean().default(false) }).optional(),
  fallback: z
    .strictObject({ maxAgeSeconds: periodSeconds.optional(), value: jsonValue.optional() })
    .refine((fallback) => Object.keys(fallback).length > 0, 'needs maxAgeSeconds, value, or both')
    .optional(),
  result: resultPolicy.optional(),
  ...bindingsSchema.shape,
  builtin: z.enum(builtinNames).optional(),
  workflow: workflowSchema.optional(),
});
export type Definition = z.output<typeof definitionSchema>;

// Chosen by type, since a union would hide what is wrong inside a plan.
const release = z
  .custom<'now' | 'hold' | RolloutPlan>()
  .transform((input, context) => {
    const parsed = parseRequest<typeof input>(
      isObject(input) ? rolloutPlanSchema : z.enum(['now', 'hold'], 'must be now, hold or a rollout plan'),
      input,
    );
    if (parsed.ok) return parsed.value;
    for (const { path, message } of problemsOf(parsed.error)) {
      context.addIssue({ code: 'custom', path: path ? [path] : [], message });
    }
    return z.NEVER;
  })
  .meta({ description: 'now, hold or a rollout plan, for the version that has this definition.' });

export const lostEditSchema = problemSchema.extend({
  setting: z
    .object({
      at: z.array(z.union([z.string(), z.int().min(0)])).max(limits.documentDepthMax),
      keyword: z.string(),
      value: jsonValue,
      types: z.array(z.string()).optional(),
    })
    .optional()
    .describe('For an edit that set a keyword: the path of its argument, and the types that this had.'),
});
export type LostEdit = z.output<typeof lostEditSchema>;

export const toolEntrySchema = z
  .strictObject({
    name: nameSchema,
    ...toolSettingsSchema.shape,
    enabled: z.boolean().optional().describe('Left out, the tool stays as it is. A new one is enabled.'),
    ...definitionSchema.partial().shape,
    importedEffect: z
      .enum([...effectSchema.options, 'none'])
      .optional()
      .describe(
        "The effect that an import gave an MCP tool. An effect that equals it is the server's claim, and any other is yours.",
      ),
    lostEdits: z
      .array(lostEditSchema)
      .optional()
      .describe('Edits that an import could not carry over. They block the release.'),
    release: release.optional(),
  })
  .refine(
    (tool) =>
      [...bindingKinds.map((kind) => tool[kind]), tool.builtin, tool.workflow].filter(Boolean).length === 1,
    `needs exactly one of ${bindingKinds.join(', ')}, builtin and workflow`,
  );
export type ToolEntry = z.output<typeof toolEntrySchema>;
