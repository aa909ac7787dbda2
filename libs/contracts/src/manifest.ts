import { z } from 'zod';
import { limits } from '#kernel';
import { agentEntrySchema } from './agent.js';
import { conditionsSchema } from './conditions.js';
import {
  groupSchema,
  jsonNumber,
  listOf,
  nameSchema,
  periodSeconds,
  rateLimitSchema,
  shortText,
  withoutProto,
} from './parts.js';
import { say } from './sentences.js';
import { toolEntrySchema } from './tool.js';
import { upstreamEntrySchema } from './upstream.js';

const groupEntrySchema = z.strictObject({ name: groupSchema, description: shortText });
export type GroupEntry = z.output<typeof groupEntrySchema>;

const namePattern = z.string().regex(/^[A-Za-z0-9_*-]{1,64}$/, say('bad_name_pattern').message);

export const ruleSchema = z
  .strictObject({
    decision: z.enum(['allow', 'ask', 'deny']),
    tools: listOf(namePattern, limits.longListItemsMax).optional(),
    groups: listOf(groupSchema, limits.longListItemsMax).optional(),
    agents: listOf(namePattern, limits.longListItemsMax).optional(),
    when: conditionsSchema.optional(),
    expiresSeconds: periodSeconds
      .optional()
      .describe('How long a call that this rule holds waits for approval.'),
  })
  .refine(
    (rule) => Boolean(rule.tools?.length || rule.groups?.length || rule.agents?.length),
    say('rule_needs_target').message,
  )
  .refine((rule) => !rule.agents?.length || (rule.decision !== 'ask' && !rule.when), {
    path: ['agents'],
    error: say('agent_rule_is_outright').message,
  })
  .refine((rule) => rule.decision === 'ask' || !rule.expiresSeconds, {
    path: ['expiresSeconds'],
    error: say('only_for_ask').message,
  });
export type Rule = z.output<typeof ruleSchema>;

export const roleEntrySchema = z.strictObject({
  name: nameSchema,
  description: shortText.optional(),
  rules: listOf(ruleSchema, limits.longListItemsMax).default([]),
});
export type RoleEntry = z.output<typeof roleEntrySchema>;

const attribute = z.union([shortText, z.boolean(), jsonNumber]);
export const attributeValue = z.union(
  [attribute, listOf(attribute, limits.shortListItemsMax)],
  say('bad_attribute').message,
);
const attributesSchema = z.record(groupSchema, attributeValue);
export type Attributes = z.output<typeof attributesSchema>;

export const principalEntrySchema = z.strictObject({
  name: nameSchema,
  roles: listOf(nameSchema, limits.shortListItemsMax).default([]),
  attributes: attributesSchema.default({}),
  rateLimit: rateLimitSchema.optional().describe('Over all tools.'),
  actsForUsers: z
    .boolean()
    .optional()
    .describe('Upstreams that ask who is calling are told its end user too.'),
});
export type PrincipalEntry = z.output<typeof principalEntrySchema>;

const claimName = shortText.min(1);

export const ssoMappingEntrySchema = z.strictObject({
  name: nameSchema,
  match: withoutProto(z.record(claimName, attributeValue)).describe(
    'Each claim must be, or as a list hold, the value or one of the values. {} matches everyone.',
  ),
  roles: listOf(nameSchema, limits.shortListItemsMax).default([]),
  attributes: z
    .record(
      groupSchema,
      z.union([attributeValue, z.strictObject({ claim: claimName })], say('bad_mapped_attribute').message),
    )
    .default({}),
});
export type SsoMappingEntry = z.output<typeof ssoMappingEntrySchema>;

function section<T extends { name: string }>(entry: z.ZodType<T>): z.ZodOptional<z.ZodType<T[]>> {
  return listOf(entry, limits.manifestEntriesMax)
    .superRefine((entries, context) => {
      const seen = new Set<string>();
      for (const [index, { name }] of entries.entries()) {
        if (seen.has(name))
          context.addIssue({
            code: 'custom',
            path: [index, 'name'],
            message: say('name_repeated', { name }).message,
          });
        seen.add(name);
      }
    })
    .optional();
}

export const manifestSchema = z.strictObject(
  {
    upstreams: section(upstreamEntrySchema),
    groups: section(groupEntrySchema),
    tools: section(toolEntrySchema),
    roles: section(roleEntrySchema),
    principals: section(principalEntrySchema),
    ssoMappings: section(ssoMappingEntrySchema),
    agents: section(agentEntrySchema),
  },
  say('bad_manifest').message,
);
export type Manifest = z.output<typeof manifestSchema>;
