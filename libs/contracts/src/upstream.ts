import { z } from 'zod';
import { limits } from '#kernel';
import { nameSchema, shortText } from './parts.js';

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

/** What is neither the address nor a secret. */
export const upstreamSettingsSchema = z.object({
  maxConcurrent: z.int().min(1).max(100_000).optional().describe('Requests in flight from one process.'),
  api: z.enum(['chat', 'responses']).optional().describe('For a model. The default is chat.'),
});
export type UpstreamSettings = z.output<typeof upstreamSettingsSchema>;

const upstreamKind = z.enum(['http', 'model']);
export type UpstreamKind = z.output<typeof upstreamKind>;

export const upstreamEntrySchema = z
  .strictObject({
    name: nameSchema,
    kind: upstreamKind.default('http'),
    url: upstreamUrl,
    ...upstreamSettingsSchema.shape,
    headers: headersSchema.optional().describe('Write-only. Kept when omitted, unless the origin changes.'),
  })
  .refine(({ kind, api }) => kind === 'model' || !api, { path: ['api'], error: 'is only for kind: model' })
  .refine(({ kind, url }) => kind !== 'model' || !/\/(chat\/completions|responses)\/?$/.test(url), {
    path: ['url'],
    error: 'must be the base URL, which usually ends in /v1. Toolgate adds the rest',
  });
export type UpstreamEntry = z.output<typeof upstreamEntrySchema>;

export const upstreamViewSchema = upstreamSettingsSchema.extend({
  name: z.string(),
  kind: upstreamKind,
  url: z.string(),
  headerNames: z.array(z.string()),
});
export type UpstreamView = z.output<typeof upstreamViewSchema>;
