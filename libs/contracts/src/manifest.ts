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
import { toolEntrySchema } from './tool.js';
import { upstreamEntrySchema } from './upstream.js';

const groupEntrySchema = z.strictObject({ name: groupSchema, description: shortText });
export type GroupEntry = z.output<typeof groupEntrySchema>;

const namePattern = z.string().regex(/^[A-Za-z0-9_*-]{1,64}$/, 'must be a name, with * as a wildcard');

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
    'must name tools, groups or agents',
  )
  .refine((rule) => !rule.agents?.length || (rule.decision !== 'ask' && !rule.when), {
    path: ['agents'],
    error: 'can only be allowed or denied outright. Put ask and when on the tools, in a rule of their own',
  })
  .refine((rule) => rule.decision === 'ask' || !rule.expiresSeconds, {
    path: ['expiresSeconds'],
    error: 'is only for an ask rule',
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
  'must be a string, number or boolean, or a list of them',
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
      z.union(
        [attributeValue, z.strictObject({ claim: claimName })],
        'must be a value, a list or { claim: NAME }',
      ),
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
          context.addIssue({ code: 'custom', path: [index, 'name'], message: `${name} appears twice` });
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
  'a manifest is an object with any of upstreams, groups, tools, roles, principals, ssoMappings and agents',
);
export type Manifest = z.output<typeof manifestSchema>;
