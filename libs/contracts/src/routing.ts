import { z } from 'zod';
import { limits } from '#kernel';
import { offeredToolSchema } from './gateway-api.js';
import { groupSchema, listOf, nameSchema, shortText } from './parts.js';
import { say } from './sentences.js';

const ranking = z.strictObject({
  query: z.string().regex(/\S/, say('must_not_be_empty').message),
  limit: z.int().min(1).max(limits.routedToolsMax).default(limits.routedToolsDefault),
  groups: listOf(groupSchema, limits.shortListItemsMax).optional().describe('Only tools in these.'),
});
export type RouteRequest = z.output<typeof ranking>;

export const routeRequest = ranking.extend({ format: z.enum(['openai']).optional() });

export const adminRouteRequest = ranking.extend({
  principal: nameSchema.optional().describe('Rank as for this principal. By default, every tool is ranked.'),
  endUser: shortText.optional(),
});
export type AdminRouteRequest = z.output<typeof adminRouteRequest>;

export const routedToolSchema = offeredToolSchema.extend({
  score: z.number().describe('From 0 to 1, against the best match for this request.'),
  reason: z.enum(['pinned', 'keyword', 'text']),
  matched: z.array(z.string()),
});
export type RoutedTool = z.output<typeof routedToolSchema>;

export const offeredGroupSchema = z.object({ name: z.string(), description: z.string(), tools: z.int() });
export type OfferedGroup = z.output<typeof offeredGroupSchema>;

/** One line of a file of labelled requests. Other fields, such as an id, are the file's own business. */
export const labelledRequest = z.object({
  query: ranking.shape.query,
  tools: z.array(z.string()).min(1, say('needs_one_tool').message),
});
export type LabelledRequest = z.output<typeof labelledRequest>;
