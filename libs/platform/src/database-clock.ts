let offsetMs = Date.now() - performance.now();

/** Postgres's time, on which all replicas agree. Use it for what expires, so that a wrong local clock changes nothing. */
export const databaseNow = (): number => Math.round(performance.now() + offsetMs);

/** `time` is what Postgres's clock said in answer to a query that was sent at `askedAt`, by the monotonic clock. */
export function followDatabaseClock(time: Date, askedAt: number): void {
  // It was read at some moment between the question and the answer, so the offset moves only if it is outside that span.
  const [earliest, latest] = [time.getTime() - performance.now(), time.getTime() - askedAt];
  offsetMs = Math.min(Math.max(offsetMs, earliest), latest);
}
