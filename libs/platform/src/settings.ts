import { resolve } from 'node:path';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { limits, OperatorError } from '#kernel';

const port = (fallback: number): z.ZodType<number> =>
  z
    .string()
    .regex(/^\d+$/, 'must be a port number')
    .transform(Number)
    .refine((value) => value <= 65535, 'must be a port number')
    .default(fallback);

const environment = z
  .object({
    TOOLGATE_HOST: z.string().default('127.0.0.1'),
    TOOLGATE_PORT: port(8080),
    TOOLGATE_ADMIN_PORT: port(8081),
    TOOLGATE_DATA_DIR: z.string().default('.toolgate'),
    DATABASE_URL: z
      .url({
        protocol: /^postgres(ql)?$/,
        error: 'must be a postgres:// URL, with special characters in its password percent-encoded',
      })
      .optional(),
    REDIS_URL: z.url({ protocol: /^rediss?$/, error: 'must be a redis:// or rediss:// URL' }).optional(),
    TOOLGATE_WEBHOOK_URL: z
      .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
      .optional(),
    TOOLGATE_WEBHOOK_SECRET: z
      .string()
      .regex(
        /^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/,
        'must be 24 or more random bytes in base64. Make one with: openssl rand -base64 32',
      )
      .optional(),
    TOOLGATE_DRAIN_SECONDS: z
      .string()
      .regex(/^\d{1,5}$/, 'must be a number of seconds')
      .transform(Number)
      .default(limits.drainSecondsDefault),
    TOOLGATE_SECRET_KEY: z
      .string()
      .regex(/^[\w+/-]{43}=?$/, 'must be 32 random bytes in base64. Make one with: openssl rand -base64 32')
      .optional(),
    TOOLGATE_OWNER_KEY: z.string().min(32, 'must have at least 32 characters').optional(),
    TOOLGATE_DENY_RANGES: z
      .string()
      .transform((text) => text.split(/[\s,]+/).filter(Boolean))
      .refine(
        (ranges) => ranges.every((range) => ipaddr.isValidCIDR(range)),
        'must list ranges such as 10.9.0.0/16',
      )
      .default([]),
    TOOLGATE_STDIO_FILE: z.string().optional(),
    TOOLGATE_ALLOWED_HOSTS: z
      .string()
      .transform((text) =>
        text
          .toLowerCase()
          .split(/[\s,]+/)
          .filter(Boolean),
      )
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
  .transform((env) => ({
    host: env.TOOLGATE_HOST,
    port: env.TOOLGATE_PORT,
    adminPort: env.TOOLGATE_ADMIN_PORT,
    dataDir: resolve(env.TOOLGATE_DATA_DIR),
    databaseUrl: env.DATABASE_URL,
    redisUrl: env.REDIS_URL,
    webhook: env.TOOLGATE_WEBHOOK_URL
      ? { url: env.TOOLGATE_WEBHOOK_URL, secret: env.TOOLGATE_WEBHOOK_SECRET ?? '' }
      : undefined,
    drainMs: env.TOOLGATE_DRAIN_SECONDS * 1000,
    secretKey: env.TOOLGATE_SECRET_KEY,
    ownerKey: env.TOOLGATE_OWNER_KEY,
    denyRanges: env.TOOLGATE_DENY_RANGES,
    stdioFile: env.TOOLGATE_STDIO_FILE,
    allowedHosts: env.TOOLGATE_ALLOWED_HOSTS,
    demoModel: { key: env.OPENAI_API_KEY, url: env.OPENAI_BASE_URL, model: env.OPENAI_MODEL },
    logLevel: env.TOOLGATE_LOG_LEVEL,
  }));

export type Settings = z.output<typeof environment>;

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  // Compose files and .env files leave a variable empty to mean "not set".
  const given = Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]);
  const parsed = environment.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  throw new OperatorError(
    parsed.error.issues.map((issue) => `${issue.path.join('.')} ${issue.message}`).join('; '),
  );
}
