import { z } from 'zod';
import { limits } from '#kernel';
import { applyReportSchema } from './admin-api.js';
import { groupSchema, jsonObject, listOf, queryFlag, shortText, wordingSchema } from './parts.js';
import { lostEditSchema } from './tool.js';
import { upstreamEntrySchema } from './upstream.js';

const { url, headers, query } = upstreamEntrySchema.shape;

const some = listOf(shortText, limits.longListItemsMax).optional();

const includeSchema = z.strictObject({ tags: some, methods: some, paths: some, tools: some });

export const importRequest = z.strictObject({
  document: z
    // A list is let in only to be told what it is.
    .union([z.string(), jsonObject, z.array(jsonObject)], 'must be an OpenAPI document, as text or an object')
    .optional(),
  documentUrl: shortText
    .optional()
    .describe(
      "Where the document was found. It is never fetched: the document's relative server URLs start from it.",
    ),
  upstream: z
    .strictObject({ url, headers, query })
    .optional()
    .describe(
      'Registers a new upstream in the same change as its tools. Without a document, it is an MCP server.',
    ),
  group: groupSchema.optional().describe("By default the last import's, or the upstream's name."),
  prefix: z
    .string()
    .regex(/^[\w-]{0,40}$/, 'must be up to 40 of A-Z, a-z, 0-9, _ and -')
    .optional()
    .describe("By default the last import's, or the upstream's name in snake_case and _."),
  include: includeSchema
    .optional()
    .describe(
      "What fits one entry of each list. paths and tools take * as a wildcard. By default the last import's; {} is everything.",
    ),
  release: z
    .enum(['now', 'hold'])
    .optional()
    .describe(
      "For new and restored tools, and those that were never released. By default now at an upstream's first import, and hold at later ones.",
    ),
  restore: z.boolean().optional().describe('Also bring back the tools of earlier imports that were retired.'),
  dryRun: z.boolean().optional(),
});
export type ImportRequest = z.output<typeof importRequest>;

export const importQuery = z.strictObject({ dryRun: queryFlag.describe('Only report.') });
export type ImportQuery = z.output<typeof importQuery>;

export const importReportSchema = applyReportSchema.extend({
  prefix: z.string(),
  group: z.string(),
  include: includeSchema.describe('With prefix and group: as given, or as remembered from the last import.'),
  tools: z.array(
    z.object({
      name: z.string(),
      source: z.string(),
      state: z.enum(['new', 'changed', 'unchanged']),
      held: z.boolean().describe('This import made a version of it that waits for a release.'),
      lostEdits: z.array(lostEditSchema).optional().describe('Edits that this import could not carry over.'),
    }),
  ),
  skipped: z.array(z.object({ source: z.string(), reason: z.string(), wording: wordingSchema.optional() })),
  leftOut: z.array(z.string()).describe('The sources that include leaves out.'),
  vanished: z
    .array(z.string())
    .describe('Tools of an earlier import whose source is gone. They stay as they are.'),
});
export type ImportReport = z.output<typeof importReportSchema>;
