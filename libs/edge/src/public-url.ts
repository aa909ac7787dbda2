import type { FastifyRequest } from 'fastify';

/** The address under which this server's users reach it: the operator's setting, or else the one that this request used. */
export function publicUrlOf({ headers }: FastifyRequest, configured: string | undefined): string {
  if (configured) return new URL(configured).href.replace(/\/$/, '');
  const host = /^[\w.:[\]-]+$/.exec(headers.host ?? '')?.[0] ?? 'localhost';
  return `${String(headers['x-forwarded-proto']).startsWith('https') ? 'https' : 'http'}://${host}`;
}
