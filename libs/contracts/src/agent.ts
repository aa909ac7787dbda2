import { z } from 'zod';
import { limits } from '#kernel';
import { listOf, nameSchema, rateLimitSchema, shortText } from './parts.js';
import { say } from './sentences.js';

const promptText = z.string().max(limits.instructionsCharsMax);
const modelName = z.string().regex(/^[^\p{Cc}\p{Surrogate}]{1,256}$/u, say('bad_model_name').message);

export const agentEntrySchema = z.strictObject({
  name: nameSchema,
  upstream: nameSchema,
  model: modelName,
  instructions: promptText.default(''),
  guidance: promptText.optional().describe("In place of Toolgate's own advice on using tools."),
  examples: listOf(
    z.strictObject({ user: promptText, assistant: promptText }),
    limits.shortListItemsMax,
  ).optional(),
  maxTurns: z
    .int()
    .min(1)
    .max(limits.turnsMax)
    .default(limits.turnsDefault)
    .describe('Requests that offer tools.'),
  // One place is kept for search_tools.
  maxTools: z
    .int()
    .min(1)
    .max(limits.routedToolsMax - 1)
    .default(limits.routedToolsDefault),
  vision: z.boolean().optional().describe('The model can see the images that tools return.'),
  timeoutMs: z
    .int()
    .min(1)
    .max(limits.modelTimeoutMsMax)
    .optional()
    .describe('For a whole reply, or for each piece of a streamed one.'),
  retries: z.int().min(0).max(limits.retriesMax).optional(),
  fallbacks: listOf(
    z.strictObject({ upstream: nameSchema, model: modelName.optional() }),
    limits.fallbacksMax,
  ).optional(),
  rateLimit: rateLimitSchema.optional().describe('Runs, for each principal.'),
  refusePatterns: listOf(shortText.min(1), limits.refusePatternsMax)
    .optional()
    .describe("A user's message that matches one is refused. Case does not count."),
});
export type AgentEntry = z.output<typeof agentEntrySchema>;

export interface ModelChoice {
  readonly upstream: string;
  readonly model: string;
}

/** In the order in which they are tried. */
export const modelsOf = ({ upstream, model, fallbacks = [] }: AgentEntry): ModelChoice[] => [
  { upstream, model },
  ...fallbacks.map((fallback) => ({ model, ...fallback })),
];

export const suggestRequest = z.strictObject({ agent: nameSchema });
export type SuggestRequest = z.output<typeof suggestRequest>;
