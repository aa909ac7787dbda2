import type { FastifyRequest } from 'fastify';
import { isLoopback, type Settings } from '#platform';

const hostOf = (url: string): string => (URL.canParse(url) ? new URL(url).hostname : '');

/** Against DNS rebinding, by which a web page reaches a server on its visitor's machine. Returns what is wrong, if anything. */
export function faultInOrigin(
  { headers: { host, origin } }: FastifyRequest,
  settings: Settings,
): string | undefined {
  const allowed = (name: string): boolean => isLoopback(name) || settings.allowedHosts.includes(name);
  // A gateway that listens on a network is reached under names that it cannot know.
  const anyHost = !isLoopback(settings.host) && settings.allowedHosts.length === 0;
  const header =
    (!anyHost && !allowed(hostOf(`http://${host}`)) && 'Host') ||
    (origin !== undefined && !allowed(hostOf(origin)) && 'Origin');
  return header
    ? `This ${header} is not allowed. The operator can add it to TOOLGATE_ALLOWED_HOSTS.`
    : undefined;
}
