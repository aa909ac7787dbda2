import type { FastifyReply } from 'fastify';

/** Aborted where the client goes away before its reply is complete. */
export function disconnection({ raw }: FastifyReply): AbortSignal {
  const control = new AbortController();
  if (raw.destroyed) control.abort();
  raw.once('close', () => raw.writableEnded || control.abort());
  return control.signal;
}
