import { z } from 'zod';
import { limits } from '#kernel';
import { jsonValue, problemSchema, queryFlag, queryVersion } from './parts.js';
import { inOrder, periodFields } from './times.js';

export const diffQuery = z.strictObject({
  from: queryVersion.optional().describe('By default the stable version, or the one before `to`.'),
  to: queryVersion.optional().describe('By default the newest that is held, rolling out or stable.'),
});
export type DiffQuery = z.output<typeof diffQuery>;

const differenceSchema = problemSchema.extend({
  breaking: z.boolean(),
  loosens: z
    .enum(['limit', 'mask'])
    .optional()
    .describe('Set where more is now let through, or more is stored in clear.'),
  before: jsonValue.optional(),
  after: jsonValue.optional(),
});
export type Difference = z.output<typeof differenceSchema>;

export const diffSchema = z.object({
  from: z.int(),
  to: z.int(),
  breaking: z.boolean(),
  loosened: z.boolean().describe('Some change loosens a limit or loses a mask.'),
  changes: z.array(differenceSchema),
});
export type Diff = z.output<typeof diffSchema>;

export const statisticsQuery = z.strictObject(periodFields).check(inOrder);
export type StatisticsQuery = z.output<typeof statisticsQuery>;

const versionStatisticsSchema = z.object({
  version: z.int(),
  calls: z.int(),
  successRate: z
    .number()
    .nullable()
    .describe('Of the calls that ran, or met an open breaker. A degraded one failed.'),
  argumentAccuracy: z.number().describe('The share of calls whose arguments were valid without repair.'),
  p50Ms: z.int().nullable(),
  p95Ms: z.int().nullable(),
  errors: z.array(z.object({ code: z.string(), calls: z.int() })),
  callers: z.array(z.object({ principal: z.string(), calls: z.int(), lastAt: z.iso.datetime() })),
});
export type VersionStatistics = z.output<typeof versionStatisticsSchema>;

export const statisticsSchema = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  offered: z.int().describe('Runs of agents that offered the tool to their model.'),
  chosen: z.int().describe('Those of them in which the model called it.'),
  versions: z.array(versionStatisticsSchema),
});
export type Statistics = z.output<typeof statisticsSchema>;

export const previewQuery = z
  .strictObject({
    prune: queryFlag,
    ...periodFields,
    limit: z.coerce
      .number()
      .int()
      .min(1)
      .max(limits.previewRecordsMax)
      .default(limits.previewRecordsMax)
      .describe('The newest so many records are replayed.'),
  })
  .check(inOrder);
export type PreviewQuery = z.output<typeof previewQuery>;

export const decisionSchema = z.enum(['allow', 'ask', 'deny', 'invalid']);
export type Decision = z.output<typeof decisionSchema>;

export const whyUndecidable = z.enum(['masked', 'erased', 'needs_auditor', 'sso']);
export type WhyUndecidable = z.output<typeof whyUndecidable>;

export const previewSchema = z.object({
  examined: z.int(),
  complete: z.boolean().describe('False where older records were left out.'),
  changed: z.array(z.object({ invocationId: z.string(), before: decisionSchema, after: decisionSchema })),
  undecidable: z.array(z.object({ invocationId: z.string(), reason: whyUndecidable })),
  groups: z.array(
    z.object({
      principal: z.string(),
      tool: z.string(),
      before: decisionSchema,
      after: decisionSchema.or(z.literal('undecidable')),
      calls: z.int(),
      example: z.string(),
    }),
  ),
});
export type Preview = z.output<typeof previewSchema>;
