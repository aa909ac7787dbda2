import { z } from 'zod';
import { idPageQuery } from './parts.js';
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
  csrfToken: z
    .string()
    .optional()
    .describe('With a cookie, every request but a GET sends this as X-CSRF-Token.'),
  expiresAt: z.iso.datetime().optional(),
});
export type WhoAmI = z.output<typeof whoAmISchema>;
