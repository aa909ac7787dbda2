import { z } from 'zod';
import { limits } from '#kernel';
import { filterText } from './records.js';
import { listOf, pageQuery, versionNumber } from './parts.js';
import { say } from './sentences.js';
import { inOrder, periodFields } from './times.js';

const anchorSchema = z.object({
  number: versionNumber,
  hash: z.string().regex(/^[\da-f]{64}$/, say('bad_hash').message),
});
/** A seal that the chain must hold. */
export type Anchor = z.output<typeof anchorSchema>;

export const sealSchema = anchorSchema.extend({
  body: z.string().describe('JSON, exactly as it was signed.'),
  signature: z.string().describe('Ed25519, in base64.'),
});
export type SealView = z.output<typeof sealSchema>;

export const sealsQuery = pageQuery.extend({
  cursor: z
    .string()
    .regex(/^\d{1,9}$/, say('bad_page_cursor').message)
    .transform(Number)
    .optional(),
});
export type SealsQuery = z.output<typeof sealsQuery>;

export const verifyRequest = z
  .strictObject({
    id: z.guid(say('bad_record_id').message).toLowerCase().optional().describe('Only this record.'),
    ...periodFields,
    seals: listOf(anchorSchema, limits.pageItemsDefault)
      .default([])
      .describe('From your copy of the log or the webhook.'),
  })
  .check(inOrder)
  .refine(({ id, from, to }) => !id || !(from ?? to), { path: ['id'], error: say('id_with_period').message });
export type VerifyRequest = z.output<typeof verifyRequest>;

export const tamperReasons = {
  changed: 'The row differs from the one that was sealed.',
  removed: 'The row is gone.',
  inserted:
    'Nothing shows that Toolgate wrote this row as it stands: no sound seal lists it, and no MAC covers it.',
  unsealed: 'Toolgate wrote this row, but no sound seal lists it and it waits for none.',
  overdue: 'The row has waited over a minute for its seal, and could be removed without a trace.',
  payload_changed: 'A payload differs from the digest in its record.',
  payload_removed: 'A payload is gone, and no erasure is recorded.',
  seal_changed: 'The seal or its list is not what a trusted key signed.',
  seal_removed: 'The seal is gone.',
} as const;
export type TamperReason = keyof typeof tamperReasons;

const tamperingSchema = z.object({
  invocationId: z.string().nullable().describe('Null where it concerns no call.'),
  reason: z.enum(Object.keys(tamperReasons) as TamperReason[]),
  table: z.string(),
  id: z.string().optional().describe('Of the call, run, reading or change event.'),
  seal: z.int().optional(),
});
export type Tampering = z.output<typeof tamperingSchema>;

export const verificationSchema = z.object({
  ok: z.boolean(),
  sealed: z.int(),
  unsealed: z.int().describe('Records with a row that still waits for its seal.'),
  problems: z.array(tamperingSchema).describe(`Up to ${limits.verifyProblemsMax} for each reason.`),
  lastSeal: anchorSchema.nullable(),
  keptFrom: z.iso.datetime().nullable().describe('Retention dropped the calls before this time.'),
});
export type Verification = z.output<typeof verificationSchema>;

export const eraseRequest = z.strictObject({ endUser: filterText.unwrap() });
export type EraseRequest = z.output<typeof eraseRequest>;

export const erasureSchema = z.object({
  invocations: z.int(),
  runs: z.int(),
  stillOpen: z.int().describe('Calls and runs that had not ended. Erase again once they have.'),
});
export type Erasure = z.output<typeof erasureSchema>;
