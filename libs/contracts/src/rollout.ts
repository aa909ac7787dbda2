import { z } from 'zod';
import { limits } from '#kernel';
import { listOf, nameSchema, versionNumber, wordingSchema } from './parts.js';
import { say } from './sentences.js';

const steps = listOf(z.number().min(0).max(100), limits.rolloutStepsMax).refine(
  (percents) =>
    percents.at(-1) === 100 && percents.every((percent, index) => percent > (percents[index - 1] ?? -1)),
  say('bad_rollout_steps').message,
);

export const rolloutPlanSchema = z.strictObject({
  steps: steps.default([5, 25, 50, 100]),
  stepSeconds: z
    .number()
    .min(0)
    .max(limits.periodSecondsMax)
    .default(600)
    .describe('The least time that each step is held.'),
  minCalls: z
    .int()
    .min(0)
    .max(1e9)
    .default(100)
    .describe("The least number of the candidate's calls in each step."),
  splitBy: z.enum(['user', 'call']).default('user'),
  margin: z
    .number()
    .min(0.001)
    .max(0.5)
    .default(0.05)
    .describe('How much higher a rate may be and still count as healthy.'),
  principals: listOf(nameSchema, limits.shortListItemsMax)
    .default([])
    .describe('These get the candidate from the start.'),
  roles: listOf(nameSchema, limits.shortListItemsMax).default([]).describe('So do the holders of these.'),
});
export type RolloutPlan = z.output<typeof rolloutPlanSchema>;

export const rolloutRequest = rolloutPlanSchema.extend({ version: versionNumber });
export type RolloutRequest = z.output<typeof rolloutRequest>;

export const rolloutActions = ['pause', 'resume', 'advance', 'promote', 'abort'] as const;
export type RolloutAction = (typeof rolloutActions)[number];

const rolloutStateSchema = z.enum(['running', 'paused', 'promoted', 'rolled_back']);
export type RolloutState = z.output<typeof rolloutStateSchema>;

/** What can be done to a rollout in each state. */
export const actionsIn: Readonly<Record<RolloutState, readonly RolloutAction[]>> = {
  running: ['pause', 'advance', 'promote', 'abort'],
  paused: ['resume', 'abort'],
  promoted: [],
  rolled_back: [],
};

export const armSchema = z.enum(['stable', 'candidate']);
export type Arm = z.output<typeof armSchema>;

const verdictSchema = z.enum(['healthy', 'unhealthy', 'inconclusive']);
export type Verdict = z.output<typeof verdictSchema>;

const countsSchema = z.object({
  calls: z.int(),
  bad: z.int(),
  weight: z.number().describe("The calls, with each caller's share capped."),
  badWeight: z.number(),
});
export type Counts = z.output<typeof countsSchema>;

const signalSchema = z.object({
  verdict: verdictSchema,
  candidate: countsSchema,
  stable: countsSchema.nullable(),
  threshold: z
    .number()
    .optional()
    .describe('Stands in for the stable rate where there is no stable version.'),
});
export type SignalEvidence = z.output<typeof signalSchema>;

export const signalNames = ['failures', 'arguments', 'latency'] as const;
export type Signal = (typeof signalNames)[number];

const armCounts = z.object({ stable: z.int(), candidate: z.int() });

const evidenceSchema = z.object({
  verdict: verdictSchema,
  summary: z.string().describe('Why, and what to do about it.'),
  wording: wordingSchema.optional(),
  calls: armCounts,
  slowMs: z.number().nullable().describe('A call above this counts as slow.'),
  signals: z.record(z.enum(signalNames), signalSchema),
});
export type RolloutEvidence = z.output<typeof evidenceSchema>;

export const rolloutViewSchema = rolloutPlanSchema.extend({
  id: z.string(),
  version: z.int(),
  stable: z.int().nullable(),
  state: rolloutStateSchema,
  percent: z.number(),
  verdict: verdictSchema,
  reason: z.string().describe('Why it is where it is, and what to do about it.'),
  reasonWording: wordingSchema.optional(),
  evidence: evidenceSchema.nullable().describe('Of the present step, or of the last one.'),
  startedAt: z.iso.datetime(),
  stepStartedAt: z.iso.datetime(),
  actions: z.array(z.enum(rolloutActions)),
});
export type RolloutView = z.output<typeof rolloutViewSchema>;
