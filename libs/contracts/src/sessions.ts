import { z } from 'zod';
import { writeFaultSchema } from './overview.js';
import { failureSchema, idPageQuery } from './parts.js';
import { filterText } from './records.js';

export const sessionSchema = z.object({
  id: z.string(),
  principal: z.string(),
  keyId: z.string().nullable(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
});
export type SessionView = z.output<typeof sessionSchema>;

export const sessionsQuery = idPageQuery.extend({ principal: filterText });
export type SessionsQuery = z.output<typeof sessionsQuery>;

export const whoAmISchema = z.object({
  principal: z.string(),
  roles: z.array(z.string()),
  lacks: z
    .record(z.string(), z.array(z.string()))
    .describe('The permissions on this API that you lack, each with the roles that have it.'),
  csrfToken: z
    .string()
    .optional()
    .describe('With a cookie, every request but a GET sends this as X-CSRF-Token.'),
  expiresAt: z.iso.datetime().optional(),
});
export type WhoAmI = z.output<typeof whoAmISchema>;

export const signInStateSchema = z.object({
  session: whoAmISchema.nullable(),
  sso: z.boolean().describe('Whether /auth/login leads anywhere.'),
  failure: failureSchema.optional().describe("Of this browser's last company sign-in. It is told once."),
  gatewayUrl: z.string(),
  writeFault: writeFaultSchema
    .optional()
    .describe('Set while Postgres takes no writes, so nobody can sign in.'),
});
export type SignInState = z.output<typeof signInStateSchema>;

export const linkRequest = z.strictObject({ token: z.string() });
export type LinkRequest = z.output<typeof linkRequest>;
