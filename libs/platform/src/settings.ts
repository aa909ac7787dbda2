import { resolve } from 'node:path';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { limits, messageOf, OperatorError } from '#kernel';
import { checkPostgresUrl } from './postgres-url.js';
import { traceSettings, traceVariables } from './trace-settings.js';

const port = z
  .string()
  .regex(/^\d+$/, 'must be a port number')
  .transform(Number)
  .refine((value) => value <= 65535, 'must be a port number');

const seconds = z
  .string()
  .regex(/^\d{1,5}$/, 'must be a number of seconds')
  .transform(Number);

function databaseUrl(text: string, context: z.RefinementCtx): string {
  try {
    // libpq's variables are no settings of Toolgate's. Each connection reads them from the process too.
    return checkPostgresUrl(text, process.env);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
}

const secretKey = z
  .string()
  .regex(/^[\w+/-]{43}=?$/, 'must be 32 random bytes in base64. Make one with: openssl rand -base64 32')
  .optional();

const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).optional();

/** As curl reads it: without a scheme, it is http://. */
const proxyUrl = z
  .string()
  .transform((text) => (text.includes('://') ? text : `http://${text}`))
  .pipe(z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// proxy, or empty' }))
  .optional();

const words = z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean));

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/.test(host);

const environment = z
  .object({
    TOOLGATE_HOST: z.string().default('127.0.0.1'),
    TOOLGATE_PORT: port.default(8080),
    TOOLGATE_ADMIN_PORT: port.default(8081),
    TOOLGATE_METRICS_HOST: z.string().default('127.0.0.1'),
    TOOLGATE_METRICS_PORT: port.optional(),
    OTEL_EXPORTER_OTLP_ENDPOINT: httpUrl,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: httpUrl,
    ...traceVariables,
    TOOLGATE_DATA_DIR: z.string().default('.toolgate'),
    DATABASE_URL: z.string().transform(databaseUrl).optional(),
    REDIS_URL: z.url({ protocol: /^rediss?$/, error: 'must be a redis:// or rediss:// URL' }).optional(),
    TOOLGATE_WEBHOOK_URL: httpUrl,
    TOOLGATE_WEBHOOK_SECRET: z
      .string()
      .regex(
        /^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/,
        'must be 24 or more random bytes in base64. Make one with: openssl rand -base64 32',
      )
      .optional(),
    TOOLGATE_DRAIN_SECONDS: seconds.default(limits.drainSecondsDefault),
    TOOLGATE_NOTICE_SECONDS: seconds.optional(),
    TOOLGATE_SECRET_KEY: secretKey,
    TOOLGATE_NEW_SECRET_KEY: secretKey,
    TOOLGATE_RETENTION_DAYS: z
      .string()
      .regex(/^[1-9]\d{0,4}$/, 'must be a number of days, 1 or more. Leave it out to keep everything')
      .transform(Number)
      .optional(),
    TOOLGATE_URL: httpUrl,
    TOOLGATE_ADMIN_URL: httpUrl,
    TOOLGATE_OIDC_ISSUER: httpUrl.refine(
      (url) => !url || !URL.canParse(url) || url.startsWith('https:') || isLoopback(new URL(url).hostname),
      'must be an https:// URL, since its keys decide who may sign in',
    ),
    TOOLGATE_OIDC_AUDIENCE: words.default([]),
    TOOLGATE_OIDC_CLIENT_ID: z.string().optional(),
    TOOLGATE_OIDC_CLIENT_SECRET: z.string().optional(),
    TOOLGATE_OIDC_SUBJECT_CLAIM: z.string().optional(),
    TOOLGATE_OIDC_SCOPES: words.default(['profile', 'email']),
    TOOLGATE_OWNER_KEY: z.string().min(32, 'must have at least 32 characters').optional(),
    TOOLGATE_DENY_RANGES: words
      .refine(
        (ranges) => ranges.every((range) => ipaddr.isValidCIDR(range)),
        'must list ranges such as 10.9.0.0/16',
      )
      .default([]),
    HTTP_PROXY: proxyUrl,
    HTTPS_PROXY: proxyUrl,
    NO_PROXY: words.default([]),
    TOOLGATE_SECRETS_DIR: z.string().optional(),
    TOOLGATE_STDIO_FILE: z.string().optional(),
    TOOLGATE_ALLOWED_HOSTS: words
      .transform((hosts) => hosts.map((host) => host.toLowerCase()))
      .refine(
        (hosts) => hosts.every((host) => /^([\w.-]+|\[[\da-f:]+\])$/.test(host)),
        'must list host names, without scheme or port',
      )
      .default([]),
    OPENAI_API_KEY: z.string().optional(),
    OPENAI_BASE_URL: z.string().optional(),
    OPENAI_MODEL: z.string().optional(),
    TOOLGATE_LOG_LEVEL: z
      .enum(['debug', 'info', 'warn', 'error'], 'must be debug, info, warn or error')
      .default('info'),
  })
  .refine((env) => !env.DATABASE_URL || env.TOOLGATE_SECRET_KEY, {
    path: ['TOOLGATE_SECRET_KEY'],
    error: 'is required with DATABASE_URL. Make one with: openssl rand -base64 32',
  })
  .refine((env) => !env.TOOLGATE_WEBHOOK_URL || env.TOOLGATE_WEBHOOK_SECRET, {
    path: ['TOOLGATE_WEBHOOK_SECRET'],
    error: 'is required with TOOLGATE_WEBHOOK_URL. Make one with: openssl rand -base64 32',
  })
  .refine(
    (env) =>
      !env.TOOLGATE_OIDC_ISSUER || env.TOOLGATE_OIDC_AUDIENCE.length > 0 || env.TOOLGATE_OIDC_CLIENT_ID,
    {
      path: ['TOOLGATE_OIDC_ISSUER'],
      error:
        'needs TOOLGATE_OIDC_AUDIENCE to accept tokens, TOOLGATE_OIDC_CLIENT_ID to sign people in to the console, or both',
    },
  )
  .refine(
    (env) =>
      env.TOOLGATE_OIDC_ISSUER || !(env.TOOLGATE_OIDC_AUDIENCE.length > 0 || env.TOOLGATE_OIDC_CLIENT_ID),
    {
      path: ['TOOLGATE_OIDC_ISSUER'],
      error: 'is required with the other TOOLGATE_OIDC_ settings',
    },
  )
  .transform((env, context) => ({
    host: env.TOOLGATE_HOST,
    port: env.TOOLGATE_PORT,
    adminPort: env.TOOLGATE_ADMIN_PORT,
    dataDir: resolve(env.TOOLGATE_DATA_DIR),
    databaseUrl: env.DATABASE_URL,
    redisUrl: env.REDIS_URL,
    webhook: env.TOOLGATE_WEBHOOK_URL
      ? { url: env.TOOLGATE_WEBHOOK_URL, secret: env.TOOLGATE_WEBHOOK_SECRET ?? '' }
      : undefined,
    metrics:
      env.TOOLGATE_METRICS_PORT === undefined
        ? undefined
        : { host: env.TOOLGATE_METRICS_HOST, port: env.TOOLGATE_METRICS_PORT },
    traces: traceSettings(env, context),
    // On loopback there is seldom a balancer to wait for.
    noticeMs:
      1000 *
      (env.TOOLGATE_NOTICE_SECONDS ?? (isLoopback(env.TOOLGATE_HOST) ? 0 : limits.noticeSecondsDefault)),
    drainMs: env.TOOLGATE_DRAIN_SECONDS * 1000,
    secretKey: env.TOOLGATE_SECRET_KEY,
    newSecretKey: env.TOOLGATE_NEW_SECRET_KEY,
    retentionDays: env.TOOLGATE_RETENTION_DAYS,
    publicUrls: { gateway: env.TOOLGATE_URL, admin: env.TOOLGATE_ADMIN_URL },
    oidc: env.TOOLGATE_OIDC_ISSUER
      ? {
          issuer: env.TOOLGATE_OIDC_ISSUER,
          audiences: env.TOOLGATE_OIDC_AUDIENCE,
          clientId: env.TOOLGATE_OIDC_CLIENT_ID,
          clientSecret: env.TOOLGATE_OIDC_CLIENT_SECRET,
          subjectClaim: env.TOOLGATE_OIDC_SUBJECT_CLAIM,
          scopes: env.TOOLGATE_OIDC_SCOPES,
        }
      : undefined,
    ownerKey: env.TOOLGATE_OWNER_KEY,
    denyRanges: env.TOOLGATE_DENY_RANGES,
    proxies: { http: env.HTTP_PROXY, https: env.HTTPS_PROXY, except: env.NO_PROXY },
    secretsDir: env.TOOLGATE_SECRETS_DIR && resolve(env.TOOLGATE_SECRETS_DIR),
    stdioFile: env.TOOLGATE_STDIO_FILE,
    allowedHosts: env.TOOLGATE_ALLOWED_HOSTS,
    demoModel: { key: env.OPENAI_API_KEY, url: env.OPENAI_BASE_URL, model: env.OPENAI_MODEL },
    logLevel: env.TOOLGATE_LOG_LEVEL,
  }));

export type Settings = z.output<typeof environment>;

export const settingNames = Object.keys(environment.in.shape);

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  // Compose files and .env files leave a variable empty to mean "not set".
  const given = Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]);
  // As in curl, these are also read in lower case, which comes first.
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy'])
    if (env[name]?.trim()) given.push([name.toUpperCase(), env[name].trim()]);
  const parsed = environment.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  throw new OperatorError(
    parsed.error.issues.map((issue) => `${issue.path.join('.')} ${issue.message}`).join('; '),
  );
}
