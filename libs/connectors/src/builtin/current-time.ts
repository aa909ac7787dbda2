import { err, ok, type JsonObject, type Result, type Sentence } from '#kernel';
import { say } from '../sentences.js';

export function currentTime(timezone: string, now: Date): Result<JsonObject, Sentence> {
  let parts: Intl.DateTimeFormatPart[];
  try {
    parts = new Intl.DateTimeFormat('en-US', {
      timeZone: timezone,
      timeZoneName: 'longOffset',
      hourCycle: 'h23',
      weekday: 'long',
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
    }).formatToParts(now);
  } catch {
    return err(say('bad_time_zone'));
  }
  const part = (type: Intl.DateTimeFormatPartTypes): string =>
    parts.find((found) => found.type === type)?.value ?? '';
  const date = `${part('year')}-${part('month')}-${part('day')}`;
  const offset = part('timeZoneName').replace('GMT', '') || '+00:00';
  return ok({
    time: `${date}T${part('hour')}:${part('minute')}:${part('second')}${offset}`,
    date,
    weekday: part('weekday'),
    timezone,
    unix: Math.floor(now.getTime() / 1000),
  });
}
