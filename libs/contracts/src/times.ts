import { z } from 'zod';
import { unitMs } from '#kernel';
import { say } from './sentences.js';

const isoTime = (error: string): z.ZodType<Date, string> =>
  z.iso
    .datetime({ offset: true, error })
    .transform((text) => new Date(text))
    .refine(
      (time) => time.getUTCFullYear() >= 1 && time.getUTCFullYear() <= 9999,
      say('year_out_of_range').message,
    );

export const instant = isoTime(say('bad_instant').message);

/** The milliseconds in a span such as 24h. */
export function spanMs(text: string): number | undefined {
  const [, count, unit] = /^(\d{1,6})([smhdw])$/.exec(text) ?? [];
  return unit ? Number(count) * unitMs[unit as keyof typeof unitMs] : undefined;
}

// An unescaped + in a query string arrives as a space.
const withPlus = (text: string): string => text.replace(/ (\d\d:\d\d)$/, '+$1');

/** As the end of a period, a plain date stands for the end of that day. */
const bound = (side: 'from' | 'to'): z.ZodType<Date, string> =>
  z
    .string()
    .transform((input) => {
      const text = withPlus(input);
      const ago = spanMs(text);
      if (ago !== undefined) return new Date(Math.max(0, Date.now() - ago)).toISOString();
      const [, date, offset = 'Z'] = /^(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
      if (!date) return text.replace(/(T\d\d:\d\d)([Z+-])/, '$1:00$2');
      const start = instant.safeParse(`${date}T00:00:00${offset}`).data;
      return start ? new Date(start.getTime() + (side === 'to' ? unitMs.d : 0)).toISOString() : text;
    })
    .pipe(isoTime(say('bad_period_bound').message));

export const periodFields = {
  from: bound('from').optional().describe('At or after this time, date, or span ago such as 24h.'),
  to: bound('to').optional().describe('Before this time. A date includes that day.'),
};

export interface Period {
  readonly from?: Date;
  readonly to?: Date;
}

export const inOrder = z.refine<Period>(
  ({ from, to }) => !(from instanceof Date && to instanceof Date) || from <= to,
  {
    path: ['from'],
    error: say('from_after_to').message,
  },
);

export const utcOffsetHours = z
  .string()
  .transform(withPlus)
  .pipe(z.string().regex(/^[+-](0\d|1[0-4]):00$/, say('bad_utc_offset').message))
  .transform((text) => parseInt(text, 10));

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    return false;
  }
}

export const timeZone = z
  .string()
  .refine(isTimeZone, say('bad_export_zone').message)
  .describe('Times are written with its offset, and without it in UTC.');
