import { z } from 'zod';
import { limits } from '#kernel';
import { conditionsSchema } from './conditions.js';
import { jsonObject, jsonValue, listOf, nameSchema } from './parts.js';
import { say } from './sentences.js';

const stepSchema = z.strictObject({
  id: nameSchema,
  tool: nameSchema,
  arguments: jsonObject
    .default({})
    .describe('{ from: "input.NAME" } or { from: "steps.ID.NAME" } stands for a value.'),
  when: conditionsSchema.optional(),
  optional: z.boolean().optional().describe('Its failure does not stop the rest.'),
});
export type WorkflowStep = z.output<typeof stepSchema>;

export const workflowSchema = z.strictObject({
  steps: listOf(stepSchema, limits.workflowStepsMax).refine(
    (steps) => steps.length > 0,
    say('needs_one_step').message,
  ),
  output: jsonValue.optional().describe("By default, each step's result under its id."),
});
export type Workflow = z.output<typeof workflowSchema>;
