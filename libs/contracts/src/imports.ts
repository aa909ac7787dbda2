import { z } from 'zod';
import { limits } from '#kernel';
import { changeReportSchema } from './admin-api.js';
import { groupSchema, jsonObject, listOf, queryFlag, shortText } from './parts.js';
import { lostEditSchema } from './tool.js';

const some = listOf(shortText, limits.longListItemsMax).optional();

export const importRequest = z.strictObject({
  document: z.union([z.string(), jsonObject], 'must be an OpenAPI document, as text or an object').optional(),
  group: groupSchema.optional().describe("By default the upstream's name."),
  prefix: z
    .string()
    .regex(/^[\w-]{0,40}$/, 'must be up to 40 of A-Z, a-z, 0-9, _ and -')
    .optional()
    .describe("By default the upstream's name and _."),
  include: z
    .strictObject({ tags: some, methods: some, paths: some, tools: some })
    .optional()
    .describe("What fits one entry of each list. paths, and an MCP server's tools, take * as a wildcard."),
  restore: z.boolean().optional().describe('Also bring back the tools of earlier imports that were retired.'),
  dryRun: z.boolean().optional(),
});
export type ImportRequest = z.output<typeof importRequest>;

export const importQuery = z.strictObject({ dryRun: queryFlag.describe('Only report.') });
export type ImportQuery = z.output<typeof importQuery>;

export const importReportSchema = changeReportSchema.extend({
  tools: z.array(
    z.object({
      name: z.string(),
      source: z.string(),
      state: z.enum(['new', 'changed', 'unchanged']),
      lostEdits: z.array(lostEditSchema).optional().describe('Edits that this import could not carry over.'),
    }),
  ),
  skipped: z.array(z.object({ source: z.string(), reason: z.string() })),
  vanished: z
    .array(z.string())
    .describe('Tools of an earlier import whose source is gone. They stay as they are.'),
});
export type ImportReport = z.output<typeof importReportSchema>;
