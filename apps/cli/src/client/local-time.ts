function offsetAt(time: Date): string {
  const minutes = -time.getTimezoneOffset() || 0;
  return (minutes < 0 ? '-' : '+') + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
}

/** A plain date means the day where the person is. The server would read it as UTC's. */
export const inLocalZone = (text: string | undefined): string | undefined =>
  text && /^\d{4}-\d\d-\d\d$/.test(text) ? text + offsetAt(new Date(`${text}T12:00`)) : text;

export function localTime(iso: string): string {
  const time = new Date(iso);
  return (
    new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19) + offsetAt(time)
  );
}
