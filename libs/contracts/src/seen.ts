import { z } from 'zod';
import { queryFlag, queryVersion } from './parts.js';

/** Lets a change say what its author saw. */
export const seenQuery = z.strictObject({
  ifUnchangedSince: z.coerce
    .number()
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .optional()
    .describe("Only if what this names has not changed since this revision: a reading's Toolgate-Revision."),
});
export type SeenQuery = z.output<typeof seenQuery>;

export const steerQuery = seenQuery.extend({
  version: queryVersion.optional().describe('Only if the rollout is of this version.'),
});
export type SteerQuery = z.output<typeof steerQuery>;

export const revokeQuery = z.strictObject({
  unlessLast: queryFlag.describe('Only if an owner has another key that works.'),
});
export type RevokeQuery = z.output<typeof revokeQuery>;
