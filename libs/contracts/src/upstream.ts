import { z } from 'zod';
import { limits } from '#kernel';
import { conditionsSchema } from './conditions.js';
import { listOf, nameSchema, sentenceSchema, shortText, wordingSchema } from './parts.js';
import { say } from './sentences.js';

function checkUrl(text: string, context: z.RefinementCtx, isUpstream = false): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || /[\p{Cc}\p{Surrogate}]/u.test(text)) {
    context.addIssue(say('bad_http_url').message);
  } else if (/^[^#]*\?/.test(text) && isUpstream) {
    context.addIssue(say('url_has_query').message);
  } else if (url.username || url.password || /[?#]/.test(text)) {
    context.addIssue(say('url_has_extras').message);
  }
}

/** The server in the operator's file that a URL such as stdio:files names. */
export const stdioNameOf = (url: string): string | undefined => /^stdio:([\w-]{1,64})$/.exec(url)?.[1];

// These describe the connection or the body, which the connector makes.
export const reservedHeader =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer)$/i;

export const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]{1,256}$/, say('bad_header_name').message)
  .refine((name) => !reservedHeader.test(name), say('reserved_header').message);

const secretFileSchema = z.strictObject({
  secret: z
    .string()
    .regex(/^\w[\w.-]{0,127}$/, say('bad_secret_file').message)
    .describe("A file in TOOLGATE_SECRETS_DIR, in the folder named for the upstream's host."),
  prefix: shortText.regex(/^[ -~]*$/, say('bad_header_value').message).optional(),
});
export type SecretFile = z.output<typeof secretFileSchema>;
/** Its text, or the file that has it. */
export type Secret = string | SecretFile;

const orFile = (text: z.ZodType<string>): z.ZodType<Secret> =>
  z.union([text, secretFileSchema], say('needs_text_or_secret', { example: '{ secret: FILE }' }).message);

const isShort = (record: object): boolean => Object.keys(record).length <= limits.shortListItemsMax;

const headersSchema = z
  .record(
    headerName,
    orFile(
      z
        .string()
        .max(limits.headerValueCharsMax)
        .regex(/^[\t -~]*$/, say('bad_header_value').message),
    ),
  )
  .refine(isShort, say('too_many_headers').message)
  .refine((headers) => {
    const names = Object.keys(headers);
    return new Set(names.map((name) => name.toLowerCase())).size === names.length;
  }, say('header_repeated').message);

const queryText = shortText.regex(/^[^\p{Cc}\p{Surrogate}]*$/u, say('bad_query_text').message);

const querySchema = z
  .record(
    queryText.min(1),
    // A fraction is not taken, since YAML reads the version 1.10 as 1.1.
    z.preprocess(
      (value) => (typeof value === 'boolean' || Number.isSafeInteger(value) ? String(value) : value),
      orFile(queryText),
    ),
  )
  .refine(isShort, say('too_many_items', { max: limits.shortListItemsMax }).message);

const pem = z.string().max(limits.pemCharsMax);

const tlsSchema = z.strictObject({
  ca: pem.optional().describe('PEM. The upstream must have a certificate from one of these.'),
  cert: orFile(pem).optional().describe("PEM: the gateway's certificate, and then its chain."),
});

const proxyUrl = shortText.refine(
  (text) => /^https?:\/\/[^\s/?#]+\/?$/i.test(text) && URL.canParse(text),
  say('bad_proxy').message,
);

const oauthSchema = z.strictObject({
  tokenUrl: shortText.superRefine((text, context) => checkUrl(text, context)),
  clientId: shortText.min(1),
  scope: shortText.optional(),
  audience: shortText.optional(),
  resource: shortText.optional(),
  secretIn: z.enum(['header', 'body']).optional().describe('The default is header, as HTTP Basic.'),
});
export type OAuthSettings = z.output<typeof oauthSchema>;

const ambiguousStatus = say('bad_ambiguous_status').message;

/** A status after which a write may or may not have run. */
const ambiguousStatusSchema = z
  .int(ambiguousStatus)
  .refine((status) => status === 301 || status === 302 || (status >= 500 && status <= 599), ambiguousStatus);

/** What is neither the address nor a secret. */
export const upstreamSettingsSchema = z.object({
  maxConcurrent: z.int().min(1).max(100_000).optional().describe('Requests in flight from one process.'),
  api: z.enum(['chat', 'responses']).optional().describe('For a model. The default is chat.'),
  oauth: z.object(oauthSchema.shape).optional(),
  identity: z.boolean().optional().describe('Send a signed token that says who is calling.'),
  trustAnnotations: z.boolean().optional().describe("Take an MCP tool's effect from its own hints."),
  sessions: z
    .enum(['per-caller', 'shared'])
    .optional()
    .describe('Whether each caller has its own session with an MCP server. The default is per-caller.'),
  checkSeconds: z
    .int()
    .min(0)
    .max(limits.periodSecondsMax)
    .optional()
    .describe("How often an MCP server's tools are checked. 0 is never."),
  nothingRanOn: listOf(ambiguousStatusSchema, limits.shortListItemsMax)
    .optional()
    .describe('HTTP statuses by which the upstream promises that it did nothing: 301, 302 or any 5xx.'),
  failsWhen: conditionsSchema.optional().describe('A 2xx JSON reply that surely meets these is a failure.'),
  tls: z.object(tlsSchema.shape).optional(),
  proxy: z
    .union([proxyUrl, z.literal(false)], say('bad_proxy').message)
    .optional()
    .describe('By default HTTP_PROXY, HTTPS_PROXY and NO_PROXY decide. A login in it is write-only.'),
});
export type UpstreamSettings = z.output<typeof upstreamSettingsSchema>;

export const upstreamKind = z.enum(['http', 'mcp', 'model']);
export type UpstreamKind = z.output<typeof upstreamKind>;

/** Which of these fields a kind takes is checked by its connector. */
export const upstreamEntrySchema = z.strictObject({
  name: nameSchema,
  kind: upstreamKind.default('http'),
  url: shortText.superRefine((text, context) =>
    stdioNameOf(text) ? undefined : checkUrl(text, context, true),
  ),
  ...upstreamSettingsSchema.shape,
  oauth: oauthSchema
    .extend({
      clientSecret: orFile(shortText.min(1)).optional().describe('Write-only, and kept as headers are.'),
    })
    .optional(),
  headers: headersSchema.optional().describe('Write-only. Kept when omitted, unless the origin changes.'),
  query: querySchema.optional().describe('Sent with every request. Write-only, and kept as headers are.'),
  tls: tlsSchema
    .extend({ key: orFile(pem).optional().describe('PEM. Write-only, and kept as headers are.') })
    .optional(),
});
export type UpstreamEntry = z.output<typeof upstreamEntrySchema>;

export const upstreamViewSchema = upstreamSettingsSchema.extend({
  name: z.string(),
  kind: upstreamKind,
  url: z.string(),
  headerNames: z.array(z.string()),
  queryNames: z.array(z.string()).optional(),
  secretFiles: z.array(z.string()).optional().describe('The files that its secrets are read from.'),
  check: z
    .object({
      at: z.iso.datetime(),
      error: z.string().nullable(),
      wording: wordingSchema.optional(),
      vanished: z.array(z.string()),
    })
    .optional()
    .describe('The last import or check. vanished names the tools whose source it did not find.'),
});
export type UpstreamView = z.output<typeof upstreamViewSchema>;

/** Of an upstream that has no list of tools. */
export const handshakeSchema = sentenceSchema.extend({ upstream: z.string() });
export type Handshake = z.output<typeof handshakeSchema>;
