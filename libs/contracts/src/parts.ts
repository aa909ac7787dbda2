import { z } from 'zod';
import {
  errorCodes,
  isNumber,
  isObject,
  limits,
  type ErrorCode,
  type Json,
  type JsonNumber,
  type JsonObject,
  type Wording,
} from '#kernel';
import { say } from './sentences.js';

export const nameSchema = z.string().regex(/^[A-Za-z0-9_-]{1,64}$/, say('bad_name').message);

export const groupSchema = z.string().regex(/^[\p{L}\p{M}\p{N}_-]{1,64}$/u, say('bad_group').message);

export const shortText = z.string().max(limits.shortTextCharsMax);

export const versionNumber = z
  .int()
  .min(1)
  .max(2 ** 31 - 1);

export const queryVersion = z.coerce.number().pipe(versionNumber);

/** Passed on untouched: zod's own records drop a `__proto__` key. */
export const jsonObject = z
  .custom<JsonObject>(isObject, say('must_be_object').message)
  .meta({ type: 'object' });
export const jsonValue = z.custom<Json>();
export const jsonNumber = z.custom<JsonNumber>(isNumber).meta({ type: 'number' });

/** Checks the length first, so that an overlong list is refused without reading its items. */
export function listOf<T extends z.ZodType>(item: T, itemsMax: number): z.ZodType<z.output<T>[]> {
  return z.preprocess((input, context) => {
    if (Array.isArray(input) && input.length > itemsMax)
      context.addIssue(say('too_many_items', { max: itemsMax }).message);
    return input;
  }, z.array(item));
}

/** zod drops a `__proto__` key. Where each key narrows something, that would widen it. */
export function withoutProto<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  return z.preprocess((input, context) => {
    if (isObject(input) && Object.hasOwn(input, '__proto__'))
      context.addIssue({ code: 'custom', path: ['__proto__'], message: say('unknown_field').message });
    return input;
  }, schema);
}

/** A flag in a query string. */
export const queryFlag = z.stringbool({ truthy: ['true', '1', ''], falsy: ['false', '0'] }).default(false);

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(limits.pageItemsMax).default(limits.pageItemsDefault),
  cursor: z
    .string()
    .regex(/^[\w-]{0,400}$/, say('bad_page_cursor').message)
    .optional(),
});
export type PageQuery = z.output<typeof pageQuery>;

/** For lists in order of id. */
export const idPageQuery = pageQuery.extend({
  cursor: z.guid(say('bad_page_cursor').message).optional(),
});

export interface Page<T> {
  items: T[];
  nextCursor: string | null;
}

export const pageSchema = (item: z.ZodType): z.ZodType =>
  z.object({ items: z.array(item), nextCursor: z.string().nullable() });

/** Makes a page from up to `limit + 1` rows: the extra one shows that more follow. */
export function toPage<T>(rows: readonly T[], limit: number, cursorOf: (item: T) => string): Page<T> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, nextCursor: rows.length > limit && last !== undefined ? cursorOf(last) : null };
}

export const wordingSchema = z
  .custom<Wording>(isObject, say('must_be_object').message)
  .meta({ type: 'object', description: 'The code and values of the text, to say it in another language.' });

export const sentenceSchema = z.object({ message: z.string(), wording: wordingSchema.optional() });

export const failureSchema = z.object({
  code: z.enum(Object.keys(errorCodes) as ErrorCode[]),
  ...sentenceSchema.shape,
  details: jsonValue.optional(),
});

export const problemSchema = z.object({ path: z.string(), ...sentenceSchema.shape });

export const periodSeconds = z.int().min(1).max(limits.periodSecondsMax);

export const rateLimitSchema = z.strictObject({ calls: z.int().min(1).max(1e9), perSeconds: periodSeconds });
export type RateLimit = z.output<typeof rateLimitSchema>;
