import { z } from 'zod';
import { limits } from '#kernel';
import { conditionsSchema } from './conditions.js';
import {
  groupSchema,
  jsonNumber,
  listOf,
  nameSchema,
  periodSeconds,
  rateLimitSchema,
  shortText,
} from './parts.js';
import { toolEntrySchema } from './tool.js';

const upstreamUrl = shortText.superRefine((text, context) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || /[\p{Cc}\p{Surrogate}]/u.test(text)) {
    context.addIssue('must be an http:// or https:// URL');
  } else if (url.username || url.password || /[?#]/.test(text)) {
    context.addIssue(
      'must have no user, password, query or fragment. Credentials go in headers, which are encrypted',
    );
  }
});

// These describe the connection or the body, which the connector makes.
const reservedHeader =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer)$/i;

const headersSchema = z
  .record(
    z
      .string()
      .regex(/^[\w!#$%&'*+.^`|~-]{1,256}$/, 'is not a header name')
      .refine((name) => !reservedHeader.test(name), 'is set by Toolgate'),
    z
      .string()
      .max(limits.headerValueCharsMax)
      .regex(/^[\t -~]*$/, 'must be printable ASCII on one line'),
  )
  .refine((headers) => Object.keys(headers).length <= limits.shortListItemsMax, 'has too many headers')
  .refine((headers) => {
    const names = Object.keys(headers);
    return new Set(names.map((name) => name.toLowerCase())).size === names.length;
  }, 'names one header twice');

export const upstreamEntrySchema = z.strictObject({
  name: nameSchema,
  kind: z.enum(['http']).default('http'),
  url: upstreamUrl,
  maxConcurrent: z.int().min(1).max(100_000).optional().describe('Requests in flight from one process.'),
  headers: headersSchema.optional().describe('Write-only. Kept when omitted, unless the origin changes.'),
});
export type UpstreamEntry = z.output<typeof upstreamEntrySchema>;

export const groupEntrySchema = z.strictObject({ name: groupSchema, description: shortText });
export type GroupEntry = z.output<typeof groupEntrySchema>;

const toolPattern = z.string().regex(/^[A-Za-z0-9_*-]{1,64}$/, "must be a tool's name, with * as a wildcard");

export const ruleSchema = z
  .strictObject({
    decision: z.enum(['allow', 'ask', 'deny']),
    tools: listOf(toolPattern, limits.longListItemsMax).optional(),
    groups: listOf(groupSchema, limits.longListItemsMax).optional(),
    when: conditionsSchema.optional(),
    expiresSeconds: periodSeconds
      .optional()
      .describe('How long a call that this rule holds waits for approval.'),
  })
  .refine((rule) => Boolean(rule.tools?.length || rule.groups?.length), 'must name tools or groups')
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
const attributesSchema = z.record(
  groupSchema,
  z.union(
    [attribute, listOf(attribute, limits.shortListItemsMax)],
    'must be a string, number or boolean, or a list of them',
  ),
);
export type Attributes = z.output<typeof attributesSchema>;

export const principalEntrySchema = z.strictObject({
  name: nameSchema,
  roles: listOf(nameSchema, limits.shortListItemsMax).default([]),
  attributes: attributesSchema.default({}),
  rateLimit: rateLimitSchema.optional().describe('Over all tools.'),
});
export type PrincipalEntry = z.output<typeof principalEntrySchema>;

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
  },
  'a manifest is an object with any of upstreams, groups, tools, roles and principals',
);
export type Manifest = z.output<typeof manifestSchema>;
