import { z } from 'zod';
import { limits } from '#kernel';
import { statusSchema } from './gateway-api.js';
import {
  failureSchema,
  idPageQuery,
  jsonObject,
  pageQuery,
  queryFlag,
  queryVersion,
  withoutProto,
} from './parts.js';
import { filterText, recordSchema } from './records.js';
import { callIds } from './review.js';
import { inOrder, periodFields, timeZone, utcOffsetHours } from './times.js';
import { say } from './sentences.js';

const filterFields = {
  tool: filterText,
  principal: filterText,
  endUser: filterText,
  status: statusSchema.optional(),
  ended: queryFlag
    .unwrap()
    .optional()
    .describe('Only calls that have ended, which are those that statistics count.'),
  ids: callIds.optional(),
  version: queryVersion.optional(),
  errorCode: failureSchema.shape.code
    .optional()
    .describe('Also finds the calls in which a fallback stood in for it.'),
  minDurationMs: z
    .string()
    .regex(/^\d{1,9}$/, say('bad_milliseconds').message)
    .transform(Number)
    .optional(),
  runId: z.guid(say('bad_run_id').message).optional(),
  parentId: z.guid(say('bad_invocation_id').message).optional(),
  ...periodFields,
};

/** `arg.PATH=VALUE`. */
export interface ArgumentFilter {
  readonly path: string;
  readonly value: string;
}

export type Filters = z.output<z.ZodObject<typeof filterFields>> & {
  readonly args: readonly ArgumentFilter[];
};

function withFilters<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<Filters & z.output<z.ZodObject<Shape>>> {
  const fields = { ...filterFields, ...shape };
  return withoutProto(z.looseObject(fields as typeof filterFields).check(inOrder)).transform(
    (query, context) => {
      const known: Record<string, unknown> = {};
      const args: ArgumentFilter[] = [];
      for (const [name, given] of Object.entries(query)) {
        const path = /^arg\.(.+)$/s.exec(name)?.[1];
        if (Object.hasOwn(fields, name)) known[name] = given;
        else if (path) args.push(...[given].flat().map((value) => ({ path, value: String(value) })));
        else context.addIssue({ code: 'custom', path: [name], message: say('unknown_field').message });
      }
      if (args.length > limits.argumentFiltersMax)
        context.addIssue({
          code: 'custom',
          path: ['arg'],
          message: say('too_many_filters', { max: limits.argumentFiltersMax }).message,
        });
      return Object.assign(known, { args }) as unknown as Filters & z.output<z.ZodObject<Shape>>;
    },
  );
}

const brief = queryFlag.describe("Leaves out results and errors' details, which are most of a page's bytes.");

export const recordsQuery = withFilters({ ...idPageQuery.shape, brief });
export type RecordsQuery = z.output<typeof recordsQuery>;

export const exportQuery = withFilters({
  format: z.enum(['csv', 'jsonl']).default('csv'),
  timeZone: timeZone.optional(),
});
export type ExportQuery = z.output<typeof exportQuery>;

export const tailQuery = withFilters({
  brief,
  limit: pageQuery.shape.limit,
  cursor: z
    .string()
    .regex(/^\d{1,9}(_\d{1,9}_[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})?$/, say('bad_tail_cursor').message)
    .optional()
    .describe('0 starts with the oldest calls that match. Without a cursor, it starts with the newest page.'),
});
export type TailQuery = z.output<typeof tailQuery>;

export const tailSchema = z.object({
  items: z.array(recordSchema),
  nextCursor: z.string(),
  more: z.boolean().describe('Ask again at once.'),
});
export type Tail = z.output<typeof tailSchema>;

const intervalSchema = z.enum(['minute', 'hour', 'day']);
export type Interval = z.output<typeof intervalSchema>;

export const trafficQuery = z
  .strictObject({
    ...periodFields,
    tool: filterText,
    version: queryVersion.optional(),
    principal: filterText,
    by: z.enum(['tool', 'version', 'principal', 'error']).optional(),
    interval: intervalSchema.optional().describe('By default, whatever suits the period.'),
    utcOffset: utcOffsetHours.optional().describe('Where days begin, as in +08:00.'),
    limit: z.coerce
      .number()
      .int()
      .min(1)
      .max(limits.statisticsGroupsMax)
      .default(10)
      .describe('The busiest so many groups.'),
  })
  .check(inOrder);
export type TrafficQuery = z.output<typeof trafficQuery>;

const figuresSchema = z.object({
  calls: z.int(),
  succeeded: z.int(),
  failed: z.int().describe('It was sent, and went wrong. An unknown or a degraded call counts here.'),
  refused: z.int(),
  statuses: z
    .record(statusSchema.exclude(['awaiting_approval', 'queued', 'running']), z.int())
    .describe('As a search by each status finds them.'),
  successRate: z
    .number()
    .nullable()
    .describe('Of the calls that ran, or met an open breaker. A degraded one failed.'),
  p50Ms: z.int().nullable(),
  p95Ms: z.int().nullable(),
});
export type Figures = z.output<typeof figuresSchema>;

const overTimeSchema = figuresSchema.extend({
  series: z
    .array(figuresSchema.extend({ at: z.iso.datetime() }))
    .describe('Intervals without a call are left out.'),
});
export type OverTime = z.output<typeof overTimeSchema>;

export const trafficSchema = overTimeSchema.extend({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  interval: intervalSchema,
  groups: z.array(
    overTimeSchema.extend({
      tool: z.string().optional(),
      version: z.int().nullish(),
      principal: z.string().optional(),
      errorCode: z.string().optional(),
    }),
  ),
});
export type Traffic = z.output<typeof trafficSchema>;

export const readingSchema = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  reader: z.string(),
  keyId: z.string().nullable(),
  kind: z.enum(['search', 'record', 'run', 'tail', 'export', 'preview']),
  filters: jsonObject.describe('As asked, without the values of arguments.'),
  shown: z
    .array(z.string())
    .describe('The calls or run whose payloads were shown. An export or a preview has only its filters.'),
});
export type Reading = z.output<typeof readingSchema>;

export const readingsQuery = idPageQuery
  .extend({
    reader: filterText,
    kind: readingSchema.shape.kind.optional(),
    shown: z.guid(say('bad_id').message).optional(),
    ...periodFields,
  })
  .check(inOrder);
export type ReadingsQuery = z.output<typeof readingsQuery>;
