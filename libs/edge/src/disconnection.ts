import type { FastifyReply } from 'fastify';

/** Acts where the client goes away before its reply is complete. */
export function whenDisconnected({ raw }: FastifyReply, act: () => void): void {
  if (raw.destroyed) act();
  else raw.once('close', () => raw.writableEnded || act());
}

export function disconnection(reply: FastifyReply): AbortSignal {
  const control = new AbortController();
  whenDisconnected(reply, () => control.abort());
  return control.signal;
}
