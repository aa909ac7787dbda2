import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { codeOf, messageOf } from '#kernel';

export type Log = Logger;

/** JSON lines on standard error. Standard output is for people, and may show keys. */
export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: { pid: process.pid },
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // Only these fields: a database error's others can quote a row.
      serializers: {
        err: (error: unknown) => ({
          code: codeOf(error),
          message: messageOf(error),
          stack: error instanceof Error && codeOf(error) === undefined ? error.stack : undefined,
        }),
      },
    },
    destination({ dest: 2, sync: true }),
  );
}
