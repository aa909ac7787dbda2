import type { InvocationRecord } from '#contracts';
import { unitMs } from '#kernel';

/** Writes a UTC time with the offset that the zone had at that moment. */
export function zoneWriter(timeZone: string): (time: string) => string {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  // Asking Intl is slow, and neighbours in a file mostly share their minute.
  let known = { minute: '', offset: '', shiftMs: 0 };
  return (time) => {
    const minute = time.slice(0, 16);
    if (minute !== known.minute) {
      const offset = /[+-]\d\d:\d\d/.exec(format.format(new Date(time)))?.[0] ?? '+00:00';
      known = { minute, offset, shiftMs: unitMs.d - Date.parse(`1970-01-02T00:00${offset}`) };
    }
    return new Date(Date.parse(time) + known.shiftMs).toISOString().replace('Z', known.offset);
  };
}

export const withTimes = (record: InvocationRecord, write: (time: string) => string): InvocationRecord => ({
  ...record,
  startedAt: write(record.startedAt),
  finishedAt: record.finishedAt && write(record.finishedAt),
  events: record.events.map((event) => ({ ...event, at: write(event.at) })),
});
